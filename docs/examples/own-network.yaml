# A network of your own beside the built-in one: cnicgan run docs/examples/own-network.yaml
plugins: [own-network.py]
base:
  dataset: digits
  method: pu
grid:
  classifier.architecture: [convolutional, resnet]
  seed: [0, 1]
