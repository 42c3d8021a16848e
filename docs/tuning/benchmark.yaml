# The same small search for each objective of the `benchmark` sweep.
base:
  method: pu
  positive_rate: 0.25%    # 0.2% are left to train on
  classifier.cross_entropy: positives
grid:
  dataset: [mnist, fashion-mnist]
  classifier.estimator: [nnpu, upu, dist-pu, vpu, cvir, naive, supervised]
search:
  trials: 6
  seeds: [100]
  objective: validation_accuracy
  space:
    pretrain.learning_rate: [3e-4, 1e-3, 3e-3]
    classifier.weight_decay: [0, 0.3]
