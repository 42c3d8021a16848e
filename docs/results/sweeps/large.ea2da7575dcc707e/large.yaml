# Written by cnicgan, so that this sweep can be run again from here.
base: {recipe: large}
grid:
- dataset: [mnist, fashion-mnist]
  method: [cni-cgan, no-gan]
  seed: [0, 1, 2]
- dataset: [fashion-mnist]
  positive_classes:
  - [0, 2, 3, 7, 8]
  method: [cni-cgan, no-gan]
- dataset: [cifar10]
  positive_classes:
  - [0, 1, 2, 3, 4]
  positive_count: [5000]
  neighbours.count: [0]
  method: [no-gan]
shows: [variants]
