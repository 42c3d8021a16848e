# The most from few labels. Most of its gain is in pretraining, which methods share.
# Frozen: the records in docs/results were made with these values.
extends: compact
base:
  consistency.weight: 1.0
  classifier.cross_entropy: positives
  pretrain.learning_rate: 2e-3
  pretrain.muon_rate: 0.05
  pretrain.average: 0.9
  pretrain.positive_batch: 16
  gan.aux_threshold: 0.97
  retrain.start: 0.5
  retrain.learning_rate: 6e-4
  retrain.muon_rate: 0.015
  retrain.decay: true
  retrain.risk_weight: 1.0
  retrain.positive_batch: 16
  retrain.augment: all
  retrain.average: 0.9
datasets:
  digits:
    pretrain.steps: 1000
    pretrain.unlabeled_batch: 32
    pretrain.augment: true
    pretrain.decay: true
    strong.rotation_degrees: 15.0
  mnist:
    pretrain.steps: 2000
    pretrain.unlabeled_batch: 128
    retrain.unlabeled_batch: 128
    # The classifier is about as often right as the generator, whose mistakes would mislead it.
    retrain.risk_weight: 8.0
    retrain.confidence: 0.95
    strong.rotation_degrees: 25.0
    strong.zoom: 0.25
    strong.shift: 0.14
    strong.cutout: 0.3
  fashion-mnist:
    pretrain.steps: 2500
    pretrain.unlabeled_batch: 32
    consistency.batch_size: 128
    consistency.temperature: 0.25
    strong.rotation_degrees: 0.0
    strong.zoom: 0.15
    strong.shift: 0.08
    strong.colour: 0.4
  cifar10:
    classifier.widths: [32, 48, 64, 96, 96]
    classifier.strides: [2, 2, 1, 2, 1]
    pretrain.steps: 4500
    # Without it, positives that are no natural cluster, such as the mammals, would be lost.
    consistency.slack: 0.11
    retrain.muon_rate: 0.005
    retrain.risk_weight: 8.0
    augment.hue: 0.2
    augment.grey: 0.5
    strong.rotation_degrees: 15.0
    strong.zoom: 0.2
    strong.shift: 0.12
    strong.mirror: true
    strong.colour: 0.4
    strong.hue: 0.2
    strong.grey: 0.5
    strong.cutout: 0.4
