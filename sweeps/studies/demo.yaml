# What unlabeled images add to a few labelled ones, on the 8×8 digits that come with scikit-learn.
shows: [table1, figure3, figure5]    # Accuracy, samples, and accuracy against the amount of data.
base:
  dataset: digits
  positive_rate: 2%
  steps: 300    # Half of the recipe's.
grid:
  method: [cni-cgan, pu]
  unlabeled_size: [100, 400, 1250]
  seed: [0, 1]
