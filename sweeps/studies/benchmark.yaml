# Does the generator help any PU objective? Each with and without it, with labels that are drawn at
# random and with labels that favour easy images. The arms' values won the searches in docs/tuning.
#   cnicgan compare results --by arm --baseline nnPU --where method=cni-cgan
shows: []
base:
  positive_rate: 0.2%
  classifier.cross_entropy: positives    # Over all logits, it would add to each objective's own loss on P.
  classifier.weight_decay: 0.3
  pretrain.learning_rate: 3e-4
  evaluation.samples: 2000
grid:
  dataset: [mnist, fashion-mnist]
  positive_bias: [0, 5]
  method: [cni-cgan, no-gan, pu]
  seed: [0, 1, 2]
arms:
  nnPU:
    datasets:
      mnist: {pretrain.learning_rate: 3e-3}
      fashion-mnist: {classifier.weight_decay: 0}
  uPU:
    base: {classifier.estimator: upu}
    datasets:
      mnist: {pretrain.learning_rate: 1e-3}
  Dist-PU:
    base: {classifier.estimator: dist-pu, classifier.weight_decay: 0}
    datasets:
      mnist: {pretrain.learning_rate: 3e-3, classifier.entropy_weight: 0.04}
      fashion-mnist: {classifier.entropy_weight: 0.4}
  VPU:
    base: {classifier.estimator: vpu}
    datasets:
      mnist: {classifier.mixup_weight: 0.3}
      fashion-mnist: {classifier.mixup_weight: 3}
  CVIR:
    base: {classifier.estimator: cvir}
    datasets:
      mnist: {pretrain.learning_rate: 3e-3}
  Elkan–Noto:
    base: {classifier.estimator: naive}
    datasets:
      fashion-mnist: {classifier.weight_decay: 0, retrain.augment: generated}
  supervised:    # The ceiling.
    base: {classifier.estimator: supervised, pretrain.learning_rate: 3e-3}
