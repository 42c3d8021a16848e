# Beside CNI-CGAN: cnicgan run docs/examples/soft-labels.yaml
plugins: [soft-labels.py]
base: {dataset: digits}
grid:
  method: [soft-labels, cni-cgan]
  seed: [0, 1, 2, 3, 4]
