# Does the generator help any PU objective? Each with and without it, with labels that are drawn at
# random and with labels that favour easy images. `supervised` is the ceiling.
#   cnicgan compare results --by method --baseline no-gan
shows: []
base:
  positive_rate: 0.2%
  classifier.cross_entropy: positives    # Over all logits, it would add to each objective's own loss on P.
  evaluation.samples: 2000
grid:
  dataset: [mnist, fashion-mnist]
  classifier.estimator: [nnpu, upu, dist-pu, vpu, cvir, naive, supervised]
  positive_bias: [0, 5]
  method: [cni-cgan, no-gan]
  seed: [0, 1, 2]
