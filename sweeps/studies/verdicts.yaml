# More seeds for the claims that seeds 0 to 2 of the other studies cannot decide. Their number was
# fixed before they were run: enough to decide four times in five, by the mean and the spread of
# those three, and at most ten in all.
shows: [claims]
base:
  positive_rate: 0.2%
grid:
  # Claim 3's images. Five seeds, since there was no spread of Fréchet distances to go by.
  - {dataset: [mnist, fashion-mnist], method: [cni-cgan, cgan-p], seed: [3, 4, 5, 6, 7]}
  - {dataset: mnist, method: no-gan, seed: [3, 4]}                                     # claim 6
  - {dataset: fashion-mnist, method: rcgan-u, seed: 3}                                 # claim 2
  - {dataset: fashion-mnist, method: [cni-cgan, cgan-a], seed: [3, 4, 5, 6, 7, 8]}     # claim 3
  # Claim 7, and the amount of unlabeled data.
  - &amounts
    dataset: fashion-mnist
    method: cni-cgan
    positive_rate: 0.5%
    unlabeled_type: type2
    unlabeled_size: 30000
    evaluation.samples: 2000
    seed: [3, 4, 5, 6, 7, 8, 9]
  - {<<: *amounts, unlabeled_type: type1, unlabeled_size: [5000, 30000]}
