# The generator's progress from good and poor initial classifiers. The positive rate sets how good.
shows: [figure4]
base:
  method: cni-cgan
grid:
  - &usual
    dataset: [mnist, fashion-mnist, cifar10]
    positive_rate: [0.2%, 0.5%, 1%, 10%]
    seed: [0, 1, 2]
  # Augmented pretraining starts well above the paper's. Without it, the start is as poor.
  - {<<: *usual, positive_rate: 0.2%, pretrain.augment: false}
