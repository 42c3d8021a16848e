# Two objectives have a weight of their own. From the winners of benchmark.yaml, each is tried at
# its default, and at 10 and 100 times that.
base:
  method: pu
  positive_rate: 0.25%
  classifier.cross_entropy: positives
  holdout: 0.2
  seed: 100
grid:
  - dataset: [mnist, fashion-mnist]
    classifier.estimator: vpu
    pretrain.learning_rate: 3e-4
    classifier.weight_decay: 0.3
    classifier.mixup_weight: [0.03, 0.3, 3]
  - &dist_pu
    dataset: mnist
    classifier.estimator: dist-pu
    pretrain.learning_rate: 3e-3
    classifier.entropy_weight: [0.004, 0.04, 0.4]
  - {<<: *dist_pu, dataset: fashion-mnist, pretrain.learning_rate: 3e-4}
