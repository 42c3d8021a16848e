# Written by cnicgan, so that this sweep can be run again from here.
base: {dataset: digits}
grid:
- retrain.risk_weight: [0.3, 0.0]
  gan.labels: [shares, predicted]
  method: [cni-cgan, rcgan-u, cgan-a]
  seed: [0, 1, 2, 3, 4]
shows: [variants]
