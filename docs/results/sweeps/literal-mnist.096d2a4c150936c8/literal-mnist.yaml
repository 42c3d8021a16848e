# Written by cnicgan, so that this sweep can be run again from here.
base: {dataset: mnist, positive_rate: 0.002, recipe: literal, steps: 20000, 
    evaluation.curve_points: 20}
grid:
- method: [cni-cgan, rcgan-u, cgan-a]
  seed: [0]
- method: [rcgan-u]
  seed: [0]
  gan.aux_start: [0.0]
shows: [curves]
