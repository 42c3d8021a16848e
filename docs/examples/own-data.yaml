# Data of your own beside the built-in digits: cnicgan run docs/examples/own-data.yaml
plugins: [own-data.py]
base:
  method: pu
grid:
  dataset: [digits, noisy-digits]
  seed: [0, 1, 2]
