# The generator's labels after the poorest pretraining of `initial-accuracy`, and after the best.
shows: [claims]
base:
  method: cni-cgan
grid:
  - &best {dataset: [mnist, fashion-mnist, cifar10], positive_rate: 10%, seed: [0, 1, 2]}
  - {<<: *best, positive_rate: 0.2%, pretrain.augment: false}
decide:
  - claim: 4a
    by: positive_rate
    baseline: 10%
    metric: generator_label_accuracy
    ask: small
    margin: 2%
    max_seeds: 9
