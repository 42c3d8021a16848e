# Theorem 1 where it must matter. A supervised classifier labels U, and 30% of every other class then
# gets the next class's label: by chance, as the theorem assumes, or by what the image shows.
shows: [variants]
base:
  classifier.estimator: supervised
  retrain.start: 1
  gan.mislabel: 0.3
  evaluation.samples: 2000
grid:
  - &digits
    dataset: digits
    gan.mislabel_by: [chance, brightness]
    method: [cni-cgan, rcgan-u, rcgan-u-original, cgan-a, true-c]
    seed: [0, 1, 2, 3, 4]
  - {<<: *digits, method: cgan-a, gan.labels: predicted}
  - {<<: *digits, method: cgan-a, gan.mislabel: 0, gan.mislabel_by: chance}
  - {<<: *digits, dataset: mnist, steps: 1000, gan.mislabel_by: chance, method: [cni-cgan, rcgan-u, cgan-a, true-c]}
