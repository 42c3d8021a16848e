# Beside CNI-CGAN: cnicgan run docs/examples/split-negatives.yaml
plugins: [split-negatives.py]
base: {dataset: digits}
grid:
  method: [split-negatives, cni-cgan]
  seed: [0, 1, 2, 3, 4]
