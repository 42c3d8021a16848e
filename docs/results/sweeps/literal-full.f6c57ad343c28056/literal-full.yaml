# Written by cnicgan, so that this sweep can be run again from here.
base: {dataset: mnist, positive_rate: 0.002, recipe: literal, 
    evaluation.curve_points: 20}
grid:
- method: [cni-cgan, cgan-a, rcgan-u]
  seed: [0]
shows: [curves]
