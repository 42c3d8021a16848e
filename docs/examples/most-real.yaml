# Beside CNI-CGAN: cnicgan run docs/examples/most-real.yaml
plugins: [most-real.py]
base: {dataset: digits}
grid:
  method: [most-real, cni-cgan]
  seed: [0, 1, 2, 3, 4]
