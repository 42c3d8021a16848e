# As `verdicts`, on CIFAR-10.
shows: [claims]
base:
  dataset: cifar10
  positive_rate: 0.2%
grid:
  - {method: [cni-cgan, cgan-p], seed: [3, 4, 5, 6, 7]}                     # claim 3's images
  - &ten {method: [cni-cgan, cgan-a, pu], seed: [3, 4, 5, 6, 7, 8, 9]}      # claims 1 and 3
  - {<<: *ten, method: cni-cgan, positive_rate: 10%}                        # claim 4
  - {<<: *ten, method: cni-cgan, pretrain.augment: false}
