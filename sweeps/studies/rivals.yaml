# Does CNI-CGAN beat the other two GAN methods anywhere?
shows: [variants]
grid:
  # From the paper's own training to `compact`, a few departures at a time.
  - &digits
    dataset: digits
    recipe: literal
    method: &methods [cni-cgan, rcgan-u, cgan-a]
    seed: [0, 1, 2, 3, 4]
  - {<<: *digits, recipe: compact, retrain: {risk_weight: 0, augment: none, average: 0}}
  - {<<: *digits, recipe: compact, retrain.risk_weight: 0}
  - {<<: *digits, recipe: compact}
  # Its best chance: a weak start gives noisy labels, and phase 3 has only the generator to learn from.
  - &weak
    dataset: mnist
    positive_rate: 0.2%
    pretrain.augment: false
    retrain.risk_weight: 0
    method: *methods
    seed: [0, 1, 2]
  - {<<: *weak, seed: 0, gan: {generator_widths: [64, 32], discriminator_widths: [32, 64, 128]}}
  - {<<: *weak, seed: 0, steps: [5400, 18000]}
