# Written by cnicgan, so that this sweep can be run again from here.
base: {dataset: cifar10, positive_rate: 0.002}
grid:
- method: [cni-cgan, cgan-p]
  seed: [3, 4, 5, 6, 7]
- method: [cni-cgan, cgan-a, pu]
  seed: [3, 4, 5, 6, 7, 8, 9]
- method: [cni-cgan]
  positive_rate: [0.1]
  seed: [3, 4, 5, 6, 7, 8, 9]
- method: [cni-cgan]
  pretrain.augment: [false]
  seed: [3, 4, 5, 6, 7, 8, 9]
shows: [claims]
