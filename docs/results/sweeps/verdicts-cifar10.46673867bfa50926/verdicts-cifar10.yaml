# Written by cnicgan, so that this sweep can be run again from here.
base: {}
grid:
- dataset: [cifar10]
  positive_rate: [0.002]
  method: [cni-cgan, rcgan-u, cgan-a, no-gan, pu]
  seed: [0, 1, 2]
- dataset: [cifar10]
  positive_rate: [0.1]
  method: [cni-cgan, rcgan-u, cgan-a]
  seed: [0, 1, 2]
decide:
- metric: pu_accuracy
  margin: 0.01
  ask: gain
  max_seeds: 9
  by: method
  baseline: pu
  where:
    method: [cni-cgan]
    positive_rate: [0.002]
  claim: 1a
- metric: pu_accuracy
  margin: 0.01
  ask: gain
  max_seeds: 9
  by: method
  baseline: cgan-a
  where:
    method: [cni-cgan]
    positive_rate: [0.002]
  claim: 2a
- metric: pu_accuracy
  margin: 0.01
  ask: gain
  max_seeds: 6
  by: method
  baseline: cgan-a
  where:
    method: [cni-cgan]
  contrast:
    positive_rate:
    - [0.002, 1]
    - [0.1, -1]
  claim: 2b
- metric: pu_accuracy
  margin: 0.01
  ask: gain
  max_seeds: 9
  by: method
  baseline: rcgan-u
  where:
    method: [cni-cgan]
    positive_rate: [0.002]
  claim: 2c
- metric: pu_accuracy
  margin: 0.01
  ask: gain
  max_seeds: 6
  by: method
  baseline: rcgan-u
  where:
    method: [cni-cgan]
  contrast:
    positive_rate:
    - [0.002, 1]
    - [0.1, -1]
  claim: 2d
- metric: generator_label_accuracy
  margin: 0.01
  ask: gain
  max_seeds: 9
  by: method
  baseline: cgan-a
  where:
    method: [cni-cgan]
    positive_rate: [0.002]
  claim: 3a
- metric: pu_accuracy
  margin: 0.01
  ask: gain
  max_seeds: 9
  by: method
  baseline: no-gan
  where:
    method: [cni-cgan]
    positive_rate: [0.002]
  claim: 6a
shows: [claims]
