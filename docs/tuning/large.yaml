# The first values of `large`, at small budgets: the discriminator on features, and the anchor.
base:
  recipe: ../results/large-1.yaml
  seed: 100
  holdout: 0.2
  positive_rate: 0.25%    # 0.2% are left to train on
  evaluation.samples: 2000
grid:
  - {dataset: cifar10, budget: 0.0625, consistency.start: 0.1, retrain.every: 8, gan.feature_layers: [3, 0]}
  - {dataset: cifar10, budget: 0.0625, method: no-gan}
  - {dataset: mnist, budget: 0.25, gan.feature_layers: 3}
  - {dataset: mnist, method: pu}
  # Many labels of classes that are no natural cluster. 5,000 are left to train on.
  - &many {dataset: cifar10, positive_classes: [[0, 1, 2, 3, 4]], positive_rate: 12.5%, budget: 0.0625, method: no-gan}
  - &plain {<<: *many, consistency.weight: 0, pretrain: {positive_batch: 64, unlabeled_batch: 64}, retrain.positive_batch: 64}
  - {<<: *plain, augment: {hue: 0, grey: 0, colour: 0, cutout: 0, rotation_degrees: 0}}
