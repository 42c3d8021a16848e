# What the neighbours add to `large`'s pretraining: none of them, one student, and all students.
shows: [variants]
base:
  recipe: large
  method: pu
grid:
  - &usual {dataset: [mnist, fashion-mnist], seed: [0, 1, 2]}
  - {<<: *usual, neighbours.count: 0}
  - {<<: *usual, neighbours.students: 1}
  - &other {dataset: fashion-mnist, positive_classes: [[0, 2, 3, 7, 8]]}
  - {<<: *other, neighbours.count: 0}
  - {<<: *other, neighbours.students: 1}
  - &colour {dataset: cifar10, budget: 0.25}
  - {<<: *colour, neighbours.count: 0}
  - {<<: *colour, neighbours.students: 1}
  # Where it might do harm.
  - &small {dataset: mnist, budget: 0.25, neighbours.count: [10, 0]}
  - {<<: *small, negative_share: 0.9}
  - {<<: *small, unlabeled_size: 500}
  - {<<: *small, unlabeled_shares: [[6, 4, 2, 2, 1, 15]]}    # The learner takes them to be even.
  - {<<: *small, prior: 0.35}                                # The true π is 0.51.
  - {<<: *small, dataset: cifar10, positive_classes: [[0, 1, 2, 3, 4]], positive_count: 5000}
