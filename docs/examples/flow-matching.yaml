# Beside CNI-CGAN: cnicgan run docs/examples/flow-matching.yaml
plugins: [flow-matching.py]
base: {dataset: digits}
grid:
  method: [flow-matching, cni-cgan]
  seed: [0, 1, 2, 3, 4]
