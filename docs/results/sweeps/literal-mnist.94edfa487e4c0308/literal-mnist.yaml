# Written by cnicgan, so that this sweep can be run again from here.
base: {dataset: mnist, evaluation.curve_points: 20, positive_rate: 0.002, recipe: 
    literal, steps: 20000}
grid:
- method: [cni-cgan, rcgan-u, cgan-a]
  seed: [0]
shows: [curves]
