# What the paper states, and our choices where it is silent.
epochs: 180
base:
  precision: float32
  gan.architecture: dense
  gan.discriminator_widths: [512, 256]
  gan.loss: wgan-gp
  gan.batch_size: 64
  gan.learning_rate: 1e-4
  gan.average: 0.0
  gan.noisy_label: sampled
  gan.fresh_samples: true
  confusion.from_round_step: 5
  retrain.every: 10
  retrain.learning_rate: 1e-3
  retrain.risk_weight: 0.0
  retrain.augment: none
  retrain.average: 0.0
  # The one departure. Under Eq. 7's uniform y, G must draw most negatives under positive labels.
  gan.labels: shares
  # With one step of D to each of G, momentum and a stiff penalty keep the two circling.
  gan.betas: [0.0, 0.9]
  gan.penalty_weight: 0.3
  # Over the image alone, the penalty leaves the critic unbounded along the label.
  gan.penalty_covers: image-and-label
  # G first trains by itself, or the classifier would learn from noise.
  gan.aux_start: 0.2
  confusion.start: 0.3
  retrain.start: 0.5
datasets:
  digits:
    gan.discriminator_widths: [256, 256]
  cifar10:
    gan.architecture: concat
    gan.discriminator_widths: [32, 64, 64]
    gan.latent_size: 256
