# The generator against RCGAN-U's and CGAN-P's, on the seeds from 3 up. The earlier seeds raised the
# first question, so they cannot answer it, and their records have no Fréchet distance.
shows: [claims]
grid:
  - &rates
    dataset: [mnist, fashion-mnist, cifar10]
    positive_rate: [0.2%, 10%]    # Claim 2 needs the same runs.
    method: [cni-cgan, rcgan-u]
    seed: [3, 4, 5]
  - {<<: *rates, positive_rate: 0.2%, method: cgan-p}
decide:
  - claim: 8a
    by: method
    baseline: rcgan-u
    where: {method: cni-cgan}
    pool: [positive_rate]
    metric: generator_label_accuracy
    ask: gain
    margin: 1%
    max_seeds: 3
  - claim: 3b
    by: method
    baseline: cgan-p
    where: {method: cni-cgan, positive_rate: 0.2%}
    metric: frechet_distance
    ask: gain
    margin: 0.1
    max_seeds: 9
