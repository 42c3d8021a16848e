# Written by cnicgan, so that this sweep can be run again from here.
base: {}
grid:
- dataset: [mnist, fashion-mnist]
  positive_rate: [0.002]
  method: [cni-cgan, rcgan-u, cgan-a, no-gan, pu]
  seed: [0, 1, 2]
- dataset: [mnist, fashion-mnist]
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
  name: accuracy, CNI-CGAN − Original PU
  claim: 1
- metric: pu_accuracy
  margin: 0.01
  ask: gain
  max_seeds: 9
  by: method
  baseline: cgan-a
  where:
    method: [cni-cgan]
    positive_rate: [0.002]
  name: accuracy, CNI-CGAN − CGAN-A
  claim: 2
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
  name: lead over CGAN-A, lowest rate − highest
  claim: 2
- metric: pu_accuracy
  margin: 0.01
  ask: gain
  max_seeds: 9
  by: method
  baseline: rcgan-u
  where:
    method: [cni-cgan]
    positive_rate: [0.002]
  name: accuracy, CNI-CGAN − RCGAN-U
  claim: 2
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
  name: lead over RCGAN-U, lowest rate − highest
  claim: 2
- metric: generator_label_accuracy
  margin: 0.01
  ask: gain
  max_seeds: 9
  by: method
  baseline: cgan-a
  where:
    method: [cni-cgan]
    positive_rate: [0.002]
  name: labels, CNI-CGAN − CGAN-A
  claim: 3
- metric: pu_accuracy
  margin: 0.01
  ask: gain
  max_seeds: 9
  by: method
  baseline: no-gan
  where:
    method: [cni-cgan]
    positive_rate: [0.002]
  name: accuracy, CNI-CGAN − No GAN
  claim: 6
shows: [claims]
