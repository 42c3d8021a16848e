# A whole sweep in about a minute, on the 8×8 digits that come with scikit-learn.
base:
  dataset: digits
  positive_rate: 2%
  steps: 300    # Half of the recipe's.
grid:
  method: [cni-cgan, cgan-a, no-gan, pu]
  seed: [0, 1, 2]
