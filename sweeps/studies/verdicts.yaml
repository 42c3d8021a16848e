# The paper's claims and our own questions. Each comparison takes seeds until it is decided: at
# most nine if a seed costs it two runs, six if four, and three if more.
include:
  - verdicts-rivals
  - verdicts-starts
  - verdicts-distributions
  - verdicts-amounts
  - verdicts-cifar10
  - verdicts-generator
