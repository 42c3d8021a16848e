# Written by cnicgan, so that this sweep can be run again from here.
base: {positive_rate: 0.002, classifier.cross_entropy: positives, 
    classifier.weight_decay: 0.3, pretrain.learning_rate: 0.0003, 
    evaluation.samples: 2000}
grid:
- dataset: [mnist, fashion-mnist]
  positive_bias: [0.0, 5.0]
  method: [cni-cgan, no-gan, pu]
  seed: [0, 1, 2]
arms:
  nnPU:
    datasets:
      mnist: {pretrain.learning_rate: 0.003}
      fashion-mnist: {classifier.weight_decay: 0.0}
  uPU:
    base: {classifier.estimator: upu}
    datasets:
      mnist: {pretrain.learning_rate: 0.001}
  Dist-PU:
    base: {classifier.estimator: dist-pu, classifier.weight_decay: 0.0}
    datasets:
      mnist: {pretrain.learning_rate: 0.003, classifier.entropy_weight: 0.04}
      fashion-mnist: {classifier.entropy_weight: 0.4}
  VPU:
    base: {classifier.estimator: vpu}
    datasets:
      mnist: {classifier.mixup_weight: 0.3}
      fashion-mnist: {classifier.mixup_weight: 3.0}
  CVIR:
    base: {classifier.estimator: cvir}
    datasets:
      mnist: {pretrain.learning_rate: 0.003}
  Elkan–Noto:
    base: {classifier.estimator: naive}
    datasets:
      fashion-mnist: {classifier.weight_decay: 0.0, retrain.augment: generated}
  supervised:
    base: {classifier.estimator: supervised, pretrain.learning_rate: 0.003}
shows: []
