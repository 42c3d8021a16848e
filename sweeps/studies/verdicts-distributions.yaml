# A U that is half negatives against one with equal class shares, at the largest amount.
shows: [claims]
base:
  method: cni-cgan
  positive_rate: 0.5%
  unlabeled_size: 30000
  evaluation.samples: 2000
grid:
  dataset: [mnist, fashion-mnist]    # CIFAR-10 has K = 1, so its types are the same.
  unlabeled_type: [type1, type2]
  seed: [0, 1, 2]
decide:
  - &types
    claim: 7a
    by: unlabeled_type
    baseline: type1
    ask: small
    margin: 2%
    max_seeds: 9
  # Balanced accuracy leaves out the test set's mix.
  - {<<: *types, claim: 7b, metric: balanced_accuracy}
