# Written by cnicgan, so that this sweep can be run again from here.
base: {classifier.estimator: supervised, retrain.start: 1.0, gan.mislabel: 0.3, 
    evaluation.samples: 2000}
grid:
- dataset: [digits]
  gan.mislabel_by: [chance, brightness]
  method: [cni-cgan, rcgan-u, rcgan-u-original, cgan-a, true-c]
  seed: [0, 1, 2, 3, 4]
- dataset: [digits]
  gan.mislabel_by: [chance, brightness]
  method: [cgan-a]
  seed: [0, 1, 2, 3, 4]
  gan.labels: [predicted]
- dataset: [digits]
  gan.mislabel_by: [chance]
  method: [cgan-a]
  seed: [0, 1, 2, 3, 4]
  gan.mislabel: [0.0]
- dataset: [mnist]
  gan.mislabel_by: [chance]
  method: [cni-cgan, rcgan-u, cgan-a, true-c]
  seed: [0, 1, 2, 3, 4]
  steps: [1000]
shows: [variants]
