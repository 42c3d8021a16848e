# The paper's own training, on the digits.
shows: [variants]
base: {dataset: digits, recipe: literal}
grid:
  - {method: [cni-cgan, rcgan-u, cgan-a, pu], seed: &seeds [0, 1, 2, 3, 4]}
  # With Eq. 7's uniform y.
  - {method: [cni-cgan, rcgan-u, cgan-a], seed: *seeds, gan.labels: uniform}
