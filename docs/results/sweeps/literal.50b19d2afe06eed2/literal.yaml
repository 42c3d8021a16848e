# Written by cnicgan, so that this sweep can be run again from here.
base: {dataset: digits, recipe: literal}
grid:
- method: [cni-cgan, rcgan-u, cgan-a, pu]
  seed: [0, 1, 2, 3, 4]
- method: [cni-cgan, rcgan-u, cgan-a]
  seed: [0, 1, 2, 3, 4]
  gan.labels: [uniform]
shows: [variants]
