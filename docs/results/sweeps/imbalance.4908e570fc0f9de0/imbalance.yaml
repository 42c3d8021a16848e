# Written by cnicgan, so that this sweep can be run again from here.
base: {dataset: mnist, positive_rate: 0.002, unlabeled_size: 20000}
grid:
- negative_share: [0.05, 0.2, 0.5, 0.8, 0.95]
  method: [cni-cgan, no-gan, pu]
  seed: [0]
shows: []
