# Written by cnicgan, so that this sweep can be run again from here.
base: {}
grid:
- dataset: [mnist, fashion-mnist]
  method: [cni-cgan, cgan-p]
  positive_rate: [0.0075, 0.01, 0.03, 0.05, 0.1]
  seed: [0, 1, 2]
shows: [table2]
