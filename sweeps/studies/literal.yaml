# The paper's own training, on the digits.
shows: [variants]
base: {dataset: digits, recipe: literal}
grid:
  - {method: [cni-cgan, rcgan-u, cgan-a, pu], seed: &seeds [0, 1, 2, 3, 4]}
  # With the one stated point that the recipe changes.
  - {method: cni-cgan, seed: *seeds, gan.labels: uniform}
