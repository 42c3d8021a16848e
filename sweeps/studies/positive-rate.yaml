# Every method against the share of labelled positives.
# For one cell: cnicgan run positive-rate --set dataset=mnist --set positive_rate=0.2%
shows: [table1, figure2, figure3, figure6, figure7]
grid:
  dataset: [mnist, fashion-mnist, cifar10]
  positive_rate: [0.2%, 0.5%, 1%, 10%]
  method: [cni-cgan, rcgan-u, cgan-a, cgan-p, no-gan, pu]
  seed: [0, 1, 2]
