# Accuracy against the amount of unlabeled data, at the paper's positive rates. Type 1 has equal class
# shares, and Type 2 is half negatives. CIFAR-10 has K = 1, so its types differ in the rate alone.
shows: [figure5]
base:
  evaluation.samples: 2000    # The figure has no Inception Score.
grid:
  - &common
    dataset: [fashion-mnist, cifar10]
    unlabeled_type: type1
    positive_rate: 0.5%
    unlabeled_size: [200, 1000, 5000, 30000]
    method: [cni-cgan, rcgan-u, cgan-a, no-gan, pu]
    seed: [0, 1, 2]
  - {<<: *common, dataset: mnist, unlabeled_type: type2}
  - {<<: *common, dataset: mnist, positive_rate: 1%}
  - {<<: *common, unlabeled_type: type2, positive_rate: 0.2%}
