# Written by cnicgan, so that this sweep can be run again from here.
base: {method: cni-cgan}
grid:
- dataset: [mnist, fashion-mnist, cifar10]
  positive_rate: [0.002, 0.005, 0.01, 0.1]
  seed: [0, 1, 2]
- dataset: [mnist, fashion-mnist, cifar10]
  positive_rate: [0.002]
  pretrain.augment: [false]
  seed: [0, 1, 2]
shows: [figure4]
