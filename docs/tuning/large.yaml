# `large` at a small budget, with and without the discriminator on features.
base:
  dataset: cifar10
  recipe: large
  budget: 0.0625
  seed: 100
  holdout: 0.2
  positive_rate: 0.25%    # 0.2% are left to train on
  evaluation.samples: 2000
grid:
  gan.feature_layers: [3, 0]
