# The paper's own training on MNIST, for 20,000 of its 168,750 steps.
shows: [curves]
base:
  dataset: mnist
  positive_rate: 0.2%
  recipe: literal
  steps: 20000
  evaluation.curve_points: 20
grid:
  - {method: [cni-cgan, rcgan-u, cgan-a], seed: 0}
  # RCGAN-U learns its C from the first step, and only the auxiliary loss keeps its classes in place.
  - {method: rcgan-u, seed: 0, gan.aux_start: 0}
