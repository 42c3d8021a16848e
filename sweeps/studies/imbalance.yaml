# From few negatives in U to nearly all. The test set stays as it is: about half negatives.
shows: []
base:
  dataset: mnist
  unlabeled_size: 20000
grid:
  - {positive_rate: 0.2%, negative_share: [5%, 20%, 50%, 80%, 95%], method: [cni-cgan, no-gan, pu], seed: 0}
  # The two ends, where plain nnPU collapses.
  - {positive_rate: 1%, negative_share: [5%, 95%], method: [cni-cgan, pu], seed: [0, 1, 2]}
