# The settings that the paper chose by line search, sampled by Optuna's TPE.
base:
  dataset: digits
  method: cni-cgan
  seed: 100
  positive_rate: 2.5%     # 2% are left to train on
  holdout: 0.2
search:
  trials: 20
  # Uses labels that a real PU user lacks. proxy_accuracy needs none, but far more positives.
  objective: validation_accuracy
  space:
    gan.aux_threshold: {low: 0.5, high: 0.95}             # κ
    gan.aux_weight: {low: 0.5, high: 10, log: true}       # β
    confusion.momentum: {low: 0.9, high: 0.999}           # λ
    gan.learning_rate: {low: 2e-4, high: 4e-3, log: true}
    retrain.learning_rate: {low: 1e-4, high: 5e-3, log: true}
