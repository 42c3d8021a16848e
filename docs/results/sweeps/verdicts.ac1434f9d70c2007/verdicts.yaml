# Written by cnicgan, so that this sweep can be run again from here.
base: {positive_rate: 0.002}
grid:
- dataset: [mnist, fashion-mnist]
  method: [cni-cgan, cgan-p]
  seed: [3, 4, 5, 6, 7]
- dataset: [mnist]
  method: [no-gan]
  seed: [3, 4]
- dataset: [fashion-mnist]
  method: [rcgan-u]
  seed: [3]
- dataset: [fashion-mnist]
  method: [cni-cgan, cgan-a]
  seed: [3, 4, 5, 6, 7, 8]
shows: [claims]
