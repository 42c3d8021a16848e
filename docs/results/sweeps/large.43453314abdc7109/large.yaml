# Written by cnicgan, so that this sweep can be run again from here.
base: {recipe: large}
grid:
- dataset: [mnist, fashion-mnist]
  method: [cni-cgan, no-gan]
  seed: [0, 1, 2]
- dataset: [fashion-mnist]
  method: [cni-cgan, no-gan]
  positive_classes:
  - [0, 2, 3, 7, 8]
- dataset: [cifar10]
  method: [no-gan]
  positive_classes:
  - [0, 1, 2, 3, 4]
  positive_count: [5000]
shows: []
