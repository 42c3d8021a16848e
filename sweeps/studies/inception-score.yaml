# A generator that learns from the positives alone, against one that has the unlabeled images too.
shows: [table2]
grid:
  dataset: [mnist, fashion-mnist]
  positive_rate: [0.75%, 1%, 3%, 5%, 10%]
  method: [cni-cgan, cgan-p]
  seed: [0, 1, 2]
