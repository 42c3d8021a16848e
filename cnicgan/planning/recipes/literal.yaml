# What the paper states, and our choices where it is silent.
epochs: 180
base:
  precision: float32
  gan.architecture: concat
  gan.loss: wgan-gp
  gan.batch_size: 64
  gan.learning_rate: 1e-4
  gan.betas: [0.5, 0.9]
  gan.average: 0.0
  gan.labels: uniform
  gan.noisy_label: sampled
  gan.fresh_samples: true
  confusion.from_round_step: 5
  retrain.every: 10
  retrain.learning_rate: 1e-3
  retrain.risk_weight: 0.0
  retrain.augment: none
  retrain.average: 0.0
  # Over the image alone, the penalty leaves the critic unbounded along the label.
  gan.penalty_covers: image-and-label
  # G first trains by itself, or the classifier would learn from noise.
  gan.aux_start: 0.3
  confusion.start: 0.5
  retrain.start: 0.6
datasets:
  cifar10:
    gan.latent_size: 256
