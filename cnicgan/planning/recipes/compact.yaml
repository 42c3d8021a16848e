# The paper's method in a minute or two on one core.
# Frozen: the records in docs/results were made with these values.
datasets:
  digits:
    steps: 600
    gan.learning_rate: 2e-3
    gan.aux_start: 0.1875
    confusion.start: 0.25
    retrain.start: 0.375
    retrain.learning_rate: 2e-3
    retrain.risk_weight: 0.3
    retrain.positive_batch: 16
    retrain.unlabeled_batch: 48
    retrain.average: 0.98
  mnist:
    # A better start and faster learning let small networks get there in few steps.
    <<: &quick
      steps: 1800
      classifier.strides: [2, 2, 2, 2]
      pretrain.unlabeled_batch: 64
      pretrain.augment: true
      pretrain.decay: true
      gan.generator_widths: [32, 16]
      gan.discriminator_widths: [16, 32, 64]
      gan.learning_rate: 2e-3
      gan.aux_start: 0.08
      confusion.start: 0.12
      retrain.learning_rate: 2e-3
      retrain.unlabeled_batch: 32
      retrain.average: 0.99
    classifier.widths: [16, 32, 64, 64]
    classifier.cross_entropy: positives
    augment.rotation_degrees: 20.0
    augment.zoom: 0.2
    augment.shift: 0.12
    pretrain.steps: 1000
    retrain.start: 0.2
    retrain.risk_weight: 0.3
    retrain.positive_batch: 16
  fashion-mnist:
    <<: *quick
    classifier.widths: [32, 48, 64, 64]
    augment.rotation_degrees: 0.0
    augment.zoom: 0.1
    augment.shift: 0.04
    pretrain.steps: 1500
    pretrain.learning_rate: 3e-3
    retrain.start: 0.3
    retrain.decay: true
    retrain.risk_weight: 0.5
  cifar10:
    <<: *quick
    steps: 1500
    classifier.widths: [32, 64, 96, 96]
    classifier.cross_entropy: positives
    augment.rotation_degrees: 15.0
    augment.zoom: 0.15
    augment.shift: 0.1
    augment.colour: 0.3
    augment.cutout: 0.4
    pretrain.steps: 4000
    pretrain.learning_rate: 2e-3
    gan.batch_size: 32
    retrain.start: 0.4
    retrain.decay: true
    retrain.learning_rate: 4e-4
    # A generator this small draws blurs, which harm the classifier at equal weight.
    retrain.risk_weight: 8.0
    retrain.unlabeled_batch: 64
    retrain.augment: all
