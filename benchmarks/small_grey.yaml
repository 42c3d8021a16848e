# What `fit` chooses for small grey images, beside `--encoder none`. The classes are labelled alike,
# and are not equally common.
shows: [variants]
base: {method: pu, prior: estimate, positive_classes: [2, 3, 8], unlabeled_shares: [12, 4, 2, 82]}
grid:
  - &digits {dataset: digits, positive_counts: [30, 30, 30], seed: [100, 101, 102]}
  - &mnist {dataset: mnist, positive_counts: [100, 100, 100], unlabeled_size: 5000, seed: 100}
  - {<<: *digits, recipe: best, prior_shares: estimate, pretrain.balanced: 0.3}
  - {<<: *mnist, recipe: best, prior_shares: estimate, pretrain.balanced: 0.3}
