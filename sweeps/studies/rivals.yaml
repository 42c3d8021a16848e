# Does CNI-CGAN beat the other GAN methods anywhere between `literal` and `compact`?
shows: [variants]
base: {dataset: digits}
grid:
  - &literal {recipe: literal, method: [cni-cgan, rcgan-u, cgan-a, pu], seed: [0, 1, 2, 3, 4]}
  # The GAN, the rates and the length of `compact`, with the paper's phase 3.
  - {<<: *literal, recipe: compact, retrain.risk_weight: 0, retrain.augment: none, retrain.average: 0}
  # Generated images are augmented, and the classifier has an EMA.
  - {<<: *literal, recipe: compact, retrain.risk_weight: 0}
  # Real images join them.
  - {<<: *literal, recipe: compact}
