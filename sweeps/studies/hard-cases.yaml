# Where do the methods differ? Each line takes away some of the help that `compact` gives them all.
shows: [variants]
base:
  dataset: mnist
  positive_rate: 0.2%
grid:
  - &usual {method: [cni-cgan, rcgan-u, cgan-a, no-gan, pu], seed: 0}
  - {<<: *usual, pretrain.augment: false}    # a weaker initial classifier
  - {<<: *usual, positive_rate: 0.05%}       # 30 positives
  - {<<: *usual, retrain.risk_weight: 0}     # phase 3 on generated images only
  # A weak start and generated images only: the closest to the paper's setting.
  - {<<: *usual, pretrain.augment: false, retrain.risk_weight: 0, seed: [0, 1, 2]}
  # Type 1, without the balanced start that Figure 5 gives it.
  - {<<: *usual, positive_rate: 1%, unlabeled_type: type1, unlabeled_size: 5000, pretrain.balanced: 0, evaluation.samples: 2000}
