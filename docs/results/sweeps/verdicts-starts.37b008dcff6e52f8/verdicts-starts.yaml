# Written by cnicgan, so that this sweep can be run again from here.
base: {method: cni-cgan}
grid:
- dataset: [mnist, fashion-mnist, cifar10]
  positive_rate: [0.1]
  seed: [0, 1, 2]
- dataset: [mnist, fashion-mnist, cifar10]
  positive_rate: [0.002]
  seed: [0, 1, 2]
  pretrain.augment: [false]
decide:
- {metric: generator_label_accuracy, margin: 0.02, ask: small, max_seeds: 9, by: 
    positive_rate, baseline: 0.1, claim: 4a}
shows: [claims]
