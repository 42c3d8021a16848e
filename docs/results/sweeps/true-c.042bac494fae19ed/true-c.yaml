# Written by cnicgan, so that this sweep can be run again from here.
base: {}
grid:
- dataset: [digits]
  method: [true-c, real-c, cni-cgan, rcgan-u, rcgan-u-original, cgan-a]
  seed: [0, 1, 2, 3, 4]
- dataset: [digits]
  method: [true-c, real-c, cni-cgan, rcgan-u, rcgan-u-original, cgan-a]
  seed: [0, 1, 2, 3, 4]
  retrain.risk_weight: [0.0]
- dataset: [mnist, fashion-mnist, cifar10]
  positive_rate: [0.002]
  method: [true-c, cni-cgan, rcgan-u, cgan-a]
  seed: [0, 1, 2]
- dataset: [mnist, fashion-mnist]
  positive_rate: [0.002]
  method: [rcgan-u-original]
  seed: [0, 1, 2]
shows: [variants]
