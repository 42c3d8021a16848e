# Do U's true class shares do C's work? y is drawn by them, or as the classifier labels U.
shows: [variants]
base: {dataset: digits}
grid:
  retrain.risk_weight: [0.3, 0]
  gan.labels: [shares, predicted]
  method: [cni-cgan, rcgan-u, cgan-a]
  seed: [0, 1, 2, 3, 4]
