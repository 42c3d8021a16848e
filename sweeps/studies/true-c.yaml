# The ceiling for any estimate of C, an estimate on real images, and RCGAN-U as its authors have it.
shows: [variants]
grid:
  - &digits
    dataset: digits
    method: [true-c, real-c, cni-cgan, rcgan-u, rcgan-u-original, cgan-a]
    seed: [0, 1, 2, 3, 4]
  - {<<: *digits, retrain.risk_weight: 0}
  - {dataset: [mnist, fashion-mnist, cifar10], positive_rate: 0.2%, method: [true-c, cni-cgan, rcgan-u, cgan-a], seed: [0, 1, 2]}
  - {dataset: [mnist, fashion-mnist], positive_rate: 0.2%, method: rcgan-u-original, seed: [0, 1, 2]}
