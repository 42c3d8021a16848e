# The `large` recipe at 0.2%, and on classes that it was not tuned on.
shows: [variants]
base:
  recipe: large
grid:
  - {dataset: [mnist, fashion-mnist], method: &methods [cni-cgan, no-gan], seed: [0, 1, 2]}
  - {dataset: fashion-mnist, positive_classes: [[0, 2, 3, 7, 8]], method: *methods}
  # The neighbours say too little here to be used, as `second-opinion` shows.
  - dataset: cifar10
    positive_classes: [[0, 1, 2, 3, 4]]
    positive_count: 5000
    neighbours.count: 0
    method: no-gan
