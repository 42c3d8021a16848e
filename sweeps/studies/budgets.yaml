# What more compute buys on CIFAR-10, with 100 labels.
shows: []
base:
  dataset: cifar10
  recipe: large
grid:
  budget: [0.0625, 0.25, 1]
  method: [cni-cgan, no-gan]
