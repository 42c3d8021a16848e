# Written by cnicgan, so that this sweep can be run again from here.
base: {dataset: mnist, unlabeled_size: 20000}
grid:
- positive_rate: [0.002]
  negative_share: [0.05, 0.2, 0.5, 0.8, 0.95]
  method: [cni-cgan, no-gan, pu]
  seed: [0]
- positive_rate: [0.01]
  negative_share: [0.05, 0.95]
  method: [cni-cgan, pu]
  seed: [0, 1, 2]
shows: []
