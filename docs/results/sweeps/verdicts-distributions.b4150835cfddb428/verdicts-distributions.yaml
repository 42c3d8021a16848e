# Written by cnicgan, so that this sweep can be run again from here.
base: {method: cni-cgan, positive_rate: 0.005, unlabeled_size: 30000, 
    evaluation.samples: 2000}
grid:
- dataset: [mnist, fashion-mnist]
  unlabeled_type: [type1, type2]
  seed: [0, 1, 2]
decide:
- {metric: pu_accuracy, margin: 0.02, ask: small, max_seeds: 9, by: 
    unlabeled_type, baseline: type1, claim: 7a}
- {metric: balanced_accuracy, margin: 0.02, ask: small, max_seeds: 9, by: 
    unlabeled_type, baseline: type1, claim: 7b}
shows: [claims]
