# A whole sweep in about two minutes, on the 8×8 digits that come with scikit-learn.
base:
  dataset: digits
  positive_rate: 2%
grid:
  method: [cni-cgan, cgan-a, no-gan, pu]
  seed: [0, 1, 2]
