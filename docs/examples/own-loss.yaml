# A loss of your own beside nnPU: cnicgan run docs/examples/own-loss.yaml
plugins: [own-loss.py]
base:
  dataset: digits
  method: pu    # Any other method takes the loss too.
grid:
  classifier.estimator: [nnpu, steady]
  seed: [0, 1, 2]
