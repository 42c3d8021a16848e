# The `large` recipe of commit bdceb41, without a second opinion.
# Frozen: the runs that were made with it keep their ids under this name.
extends: best
base:
  classifier.residual: true
  consistency.start: 0.1
  pretrain.muon_rate: 0.03
  pretrain.unlabeled_batch: 32
  # A quick teacher follows its student's drift, which a long run has time for.
  pretrain.average: 0.99
  gan.feature_layers: 3
  gan.average: 0.995
  # The generator needs more steps than a classifier that has had so long a pretraining.
  retrain.every: 8
  retrain.muon_rate: 0.005
  retrain.average: 0.97
datasets:
  digits:
    gan.average: 0.99
    gan.feature_layers: 2
  mnist:
    steps: 4000
    classifier.widths: [24, 48, 48, 64, 64]
    classifier.strides: &strides [2, 2, 1, 2, 1]
    # Under a slow and sharp teacher, a long pretraining drifts to calling negatives positive.
    pretrain.steps: 3000
    pretrain.average: 0.9
    pretrain.unlabeled_batch: 128
    consistency.start: 0.15
    strong.cutout: 0.5
    gan.feature_layers: 2    # With 3, D can win at the start, and G then draws one image a class.
  fashion-mnist:
    steps: 4000
    classifier.widths: [32, 48, 48, 96, 96]
    classifier.strides: *strides
    pretrain.steps: 4000
  cifar10:
    steps: 16000
    classifier.widths: [32, 64, 64, 128, 128]
    pretrain.steps: 10000
    consistency.batch_size: 96
    consistency.start: 0.2    # The anchor is taken here, and a poor one holds the teacher back.
    retrain.every: 4
    gan.generator_widths: [64, 32]
    gan.discriminator_widths: [32, 64, 128]
    gan.learning_rate: 1e-3
    gan.average: 0.998

many_labels:
  # Heavy augmentation and consistency stand in for labels, and the logistic loss ranks best.
  cifar10:
    classifier.estimator: naive
    consistency.weight: 0.0
    augment: {hue: 0.0, grey: 0.0, colour: 0.0, cutout: 0.0, rotation_degrees: 0.0}
    pretrain: {positive_batch: 64, unlabeled_batch: 64}
    retrain.positive_batch: 64
