# Metrics of your own beside the built-in ones: cnicgan run docs/examples/own-metric.yaml
# For runs that are already done: cnicgan evaluate results --plugin docs/examples/own-metric.py
plugins: [own-metric.py]
base:
  dataset: digits
  steps: 300
grid:
  method: [no-gan, pu]
  seed: [0, 1]
