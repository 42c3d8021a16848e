# Accuracy against the amount of unlabeled data. Type 1 has equal class shares, and type 2 is half
# negatives. All cases have one positive rate, so that the two types can be compared.
shows: [distribution]
base:
  positive_rate: 0.5%
  evaluation.samples: 2000    # The figure has no Inception Score.
grid:
  - &type2
    dataset: [mnist, fashion-mnist, cifar10]    # CIFAR-10 has K = 1, so this is its type 1 too.
    unlabeled_type: type2
    unlabeled_size: [200, 1000, 5000, 30000]
    method: [cni-cgan, rcgan-u, cgan-a, no-gan, pu]
    seed: [0, 1, 2]
  - <<: *type2
    dataset: [mnist, fashion-mnist]
    unlabeled_type: type1
  - {<<: *type2, dataset: mnist, pretrain.augment: false}    # the weak start
