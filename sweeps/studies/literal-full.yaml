# The paper's own training on MNIST, for all of its 168,750 steps.
shows: [curves]
base:
  dataset: mnist
  positive_rate: 0.2%
  recipe: literal
  evaluation.curve_points: 20
grid:
  method: [cni-cgan, cgan-a, rcgan-u]
  seed: 0
