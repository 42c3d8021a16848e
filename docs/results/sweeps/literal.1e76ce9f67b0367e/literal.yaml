# Written by cnicgan, so that this sweep can be run again from here.
base: {dataset: digits, recipe: literal}
grid:
- method: [cni-cgan, rcgan-u, cgan-a, pu]
  seed: [0, 1, 2, 3, 4]
- gan.labels: [uniform]
  method: [cni-cgan]
  seed: [0, 1, 2, 3, 4]
shows: [variants]
