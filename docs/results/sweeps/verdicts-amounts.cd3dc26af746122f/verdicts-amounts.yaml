# Written by cnicgan, so that this sweep can be run again from here.
base: {evaluation.samples: 2000}
grid:
- dataset: [fashion-mnist, cifar10]
  unlabeled_type: [type1]
  positive_rate: [0.005]
  unlabeled_size: [200, 1000, 5000, 30000]
  method: [cni-cgan, rcgan-u, cgan-a]
  seed: [0, 1, 2]
- dataset: [mnist]
  unlabeled_type: [type2]
  positive_rate: [0.005]
  unlabeled_size: [200, 1000, 5000, 30000]
  method: [cni-cgan, rcgan-u, cgan-a]
  seed: [0, 1, 2]
- dataset: [mnist]
  unlabeled_type: [type1]
  positive_rate: [0.01]
  unlabeled_size: [200, 1000, 5000, 30000]
  method: [cni-cgan, rcgan-u, cgan-a]
  seed: [0, 1, 2]
- dataset: [fashion-mnist, cifar10]
  unlabeled_type: [type2]
  positive_rate: [0.002]
  unlabeled_size: [200, 1000, 5000, 30000]
  method: [cni-cgan, rcgan-u, cgan-a]
  seed: [0, 1, 2]
decide:
- metric: pu_accuracy
  margin: 0.01
  ask: gain
  max_seeds: 3
  where:
    method: [cni-cgan]
  pool: [unlabeled_type, positive_rate]
  contrast: {unlabeled_size: slope}
  claim: 5a
- metric: pu_accuracy
  margin: 0.01
  ask: gain
  max_seeds: 3
  by: method
  baseline: cgan-a
  where:
    method: [cni-cgan]
  pool: [unlabeled_type, positive_rate, unlabeled_size]
  claim: 5b
- metric: pu_accuracy
  margin: 0.01
  ask: gain
  max_seeds: 3
  by: method
  baseline: rcgan-u
  where:
    method: [cni-cgan]
  pool: [unlabeled_type, positive_rate, unlabeled_size]
  claim: 5c
shows: [claims]
