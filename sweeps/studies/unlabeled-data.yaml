# Accuracy against the amount of unlabeled data. Type 1 has equal class shares, and type 2 is half
# negatives.
shows: [figure5]
base:
  evaluation.samples: 2000    # The figure has no Inception Score.
grid:
  - dataset: mnist
    unlabeled_type: type2
    positive_rate: 0.5%
    unlabeled_size: [200, 1000, 5000, 30000]
    method: [cni-cgan, rcgan-u, cgan-a, no-gan, pu]
    seed: [0, 1, 2]
  # The other panels have the paper's rates, and its three methods.
  - &type1
    dataset: mnist
    unlabeled_type: type1
    positive_rate: 1%
    # With π = 5/6, plain pretraining can get stuck predicting that all is positive: see hard-cases.
    pretrain.balanced: 0.3
    unlabeled_size: &sizes [5000, 10000, 20000, 30000]
    method: &methods [cni-cgan, rcgan-u, cgan-a]
    seed: [0, 1, 2]
  - {<<: *type1, dataset: fashion-mnist, seed: 0, positive_rate: 0.5%}
  - &one_seed
    dataset: [fashion-mnist, cifar10]
    unlabeled_type: type2
    positive_rate: 0.2%
    unlabeled_size: *sizes
    method: *methods
    seed: 0
  - {<<: *one_seed, dataset: cifar10, unlabeled_type: type1, positive_rate: 0.5%}    # K = 1, so π = 1/2
