# Other pretrainings for `large`. Those for MNIST and for many labels are now the recipe's.
base: {recipe: ../results/large-1.yaml, method: pu, seed: 100, holdout: 0.2, positive_rate: 0.25%}
grid:
  - dataset: mnist
    strong.cutout: 0.5
    pretrain: {steps: 3000, average: 0.9, unlabeled_batch: 128}
    consistency: {start: 0.15, temperature: 0.5}
  - dataset: cifar10
    positive_classes: [[0, 1, 2, 3, 4]]
    positive_rate: 12.5%
    classifier.estimator: naive
    consistency.weight: 0
    pretrain: {steps: 3000, positive_batch: 64, unlabeled_batch: 64}
    augment: {hue: 0, grey: 0, colour: 0, cutout: 0, rotation_degrees: 0}
  - &other {dataset: fashion-mnist, positive_classes: [[0, 2, 3, 7, 8]]}
  - {<<: *other, pretrain: {steps: 3000, average: 0.9, muon_rate: 0.05}, consistency.start: 0.2}
  - {<<: *other, consistency.alignment: 2, strong.cutout: 0.3}
