# Written by cnicgan, so that this sweep can be run again from here.
base: {}
grid:
- dataset: [mnist, fashion-mnist, cifar10]
  method: [cni-cgan, rcgan-u, cgan-a, cgan-p, no-gan, pu]
  positive_rate: [0.002, 0.005, 0.01, 0.1]
  seed: [0, 1, 2]
shows: [table1, figure2, figure3, figure6, figure7]
