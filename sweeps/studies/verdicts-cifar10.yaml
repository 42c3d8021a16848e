# As `verdicts-rivals`, on CIFAR-10. It stands apart since its runs cost about twice as much.
shows: [claims]
grid:
  - &lowest
    dataset: cifar10
    positive_rate: 0.2%
    method: [cni-cgan, rcgan-u, cgan-a, no-gan, pu]
    seed: [0, 1, 2]
  - {<<: *lowest, positive_rate: 10%, method: [cni-cgan, rcgan-u, cgan-a]}
decide:
  - &gain
    claim: 1a
    by: method
    baseline: pu
    where: {method: cni-cgan, positive_rate: 0.2%}
    ask: gain
    margin: 1%
    max_seeds: 9
  - {<<: *gain, claim: 2a, baseline: cgan-a}
  - &lead
    <<: *gain
    claim: 2b
    baseline: cgan-a
    where: {method: cni-cgan}
    contrast: {positive_rate: {0.2%: 1, 10%: -1}}
    max_seeds: 6
  - {<<: *gain, claim: 2c, baseline: rcgan-u}
  - {<<: *lead, claim: 2d, baseline: rcgan-u}
  - {<<: *gain, claim: 3a, baseline: cgan-a, metric: generator_label_accuracy}
  - {<<: *gain, claim: 6a, baseline: no-gan}
