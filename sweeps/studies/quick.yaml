# CNI-CGAN on MNIST at 0.2%, to the paper's accuracy in the least time. A short form of `best`'s
# pretraining gets there by itself, and a good classifier then teaches the generator its labels soon.
shows: []
base:
  dataset: mnist
  positive_rate: 0.2%
  recipe: best
  pretrain: {steps: 600, unlabeled_batch: 32}
  consistency.batch_size: 48
  # So few steps learn more from mild augmentation.
  augment: {rotation_degrees: 12, zoom: 0.12, shift: 0.08}
  strong: {rotation_degrees: 15, zoom: 0.15, shift: 0.1, cutout: 0.2}
  steps: 500
  gan: {batch_size: 32, learning_rate: 3e-3, average: 0.95, aux_start: 0.2, aux_threshold: 0.99, aux_weight: 10}
  confusion.start: 0.5
  retrain: {start: 0.9, unlabeled_batch: 32, muon_rate: 0.005}
grid:
  seed: [0, 1, 2]
