# Written by cnicgan, so that this sweep can be run again from here.
base: {}
grid:
- dataset: [mnist, fashion-mnist, cifar10]
  positive_rate: [0.002, 0.1]
  method: [cni-cgan, rcgan-u]
  seed: [3, 4, 5]
- dataset: [mnist, fashion-mnist, cifar10]
  positive_rate: [0.002]
  method: [cgan-p]
  seed: [3, 4, 5]
decide:
- metric: generator_label_accuracy
  margin: 0.01
  ask: gain
  max_seeds: 3
  by: method
  baseline: rcgan-u
  where:
    method: [cni-cgan]
  pool: [positive_rate]
  claim: 8a
- metric: frechet_distance
  margin: 0.1
  ask: gain
  max_seeds: 9
  by: method
  baseline: cgan-p
  where:
    method: [cni-cgan]
    positive_rate: [0.002]
  claim: 3b
shows: [claims]
