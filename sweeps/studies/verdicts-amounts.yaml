# Section 5.2 of the paper, on the runs of `unlabeled-data`. A seed gives one number for each data
# set, over all amounts and both types.
shows: [claims]
base:
  evaluation.samples: 2000
grid:
  - &common
    dataset: [fashion-mnist, cifar10]
    unlabeled_type: type1
    positive_rate: 0.5%
    unlabeled_size: [200, 1000, 5000, 30000]
    method: [cni-cgan, rcgan-u, cgan-a]
    seed: [0, 1, 2]
  - {<<: *common, dataset: mnist, unlabeled_type: type2}
  - {<<: *common, dataset: mnist, positive_rate: 1%}
  - {<<: *common, unlabeled_type: type2, positive_rate: 0.2%}
decide:
  - claim: 5a
    contrast: {unlabeled_size: slope}
    where: {method: cni-cgan}
    pool: [unlabeled_type, positive_rate]
    ask: gain
    margin: 1%
    max_seeds: 3
  - &lead
    claim: 5b
    by: method
    baseline: cgan-a
    where: {method: cni-cgan}
    pool: [unlabeled_type, positive_rate, unlabeled_size]
    ask: gain
    margin: 1%
    max_seeds: 3
  - {<<: *lead, claim: 5c, baseline: rcgan-u}
