# Does the generator help any PU objective? Each with and without it, with labels that are drawn at
# random and with labels that favour easy images. `supervised` is the ceiling.
#   cnicgan compare results --by method --baseline no-gan
shows: []
base:
  positive_rate: 0.2%
  classifier.cross_entropy: positives    # Over all logits, it would add to each objective's own loss on P.
  evaluation.samples: 2000
# The other values are the winners of the searches in docs/tuning.
grid:
  - &mnist
    dataset: mnist
    classifier.estimator: [nnpu, cvir]
    pretrain.learning_rate: 3e-3
    classifier.weight_decay: 0.3
    positive_bias: [0, 5]
    method: [cni-cgan, no-gan, pu]
    seed: [0, 1, 2]
  - &fashion
    <<: *mnist
    dataset: fashion-mnist
    classifier.estimator: [upu, cvir]
    pretrain.learning_rate: 3e-4
  - {<<: *fashion, classifier.estimator: nnpu, classifier.weight_decay: 0}
  - {<<: *mnist, classifier.estimator: upu, pretrain.learning_rate: 1e-3}
  - {<<: *mnist, classifier.estimator: dist-pu, classifier.weight_decay: 0, classifier.entropy_weight: 0.04}
  - {<<: *fashion, classifier.estimator: dist-pu, classifier.weight_decay: 0, classifier.entropy_weight: 0.4}
  - {<<: *mnist, classifier.estimator: vpu, pretrain.learning_rate: 3e-4, classifier.mixup_weight: 0.3}
  - {<<: *fashion, classifier.estimator: vpu, classifier.mixup_weight: 3}
  - {<<: *mnist, classifier.estimator: naive, pretrain.learning_rate: 3e-4}
  - {<<: *fashion, classifier.estimator: naive, classifier.weight_decay: 0}
  - {<<: *mnist, classifier.estimator: supervised, dataset: [mnist, fashion-mnist]}
