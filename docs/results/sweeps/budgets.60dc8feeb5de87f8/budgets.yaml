# Written by cnicgan, so that this sweep can be run again from here.
base: {dataset: cifar10, recipe: large}
grid:
- budget: [0.0625, 0.25, 1.0]
  method: [cni-cgan, no-gan]
shows: []
