"""The paper's claims and our own questions, and the comparisons that each of them needs."""

CLAIMS = {
    1: "CNI-CGAN improves on the original PU classifier",
    2: "It beats CGAN-A and RCGAN-U, most of all at low positive rates",
    3: "Its labels are cleaner than CGAN-A's, and its images better than CGAN-P's",
    4: "It is robust to the initial PU accuracy",
    5: "With more unlabeled data its accuracy rises slightly, and it stays ahead of its rivals",
    6: "It beats the same training without a generator (our own question)",
    7: "It does as well with few negatives in U as with half (our own question)",
    8: "Its labels are cleaner than RCGAN-U's",
}
# An entry of `decide:` names one of these under `claim`. Each begins with its claim's number.
COMPARISONS = {
    "1a": "accuracy, CNI-CGAN − Original PU",
    "2a": "accuracy, CNI-CGAN − CGAN-A",
    "2b": "lead over CGAN-A, lowest rate − highest",
    "2c": "accuracy, CNI-CGAN − RCGAN-U",
    "2d": "lead over RCGAN-U, lowest rate − highest",
    "3a": "labels, CNI-CGAN − CGAN-A",
    "3b": "Fréchet distance, CGAN-P − CNI-CGAN",
    "4a": "labels, worst start − best",
    "5a": "accuracy, for ten times the unlabeled images",
    "5b": "accuracy, CNI-CGAN − CGAN-A, over all amounts and types",
    "5c": "accuracy, CNI-CGAN − RCGAN-U, over all amounts and types",
    "6a": "accuracy, CNI-CGAN − No GAN",
    "7a": "accuracy, Type 2 − Type 1",
    "7b": "balanced accuracy, Type 2 − Type 1",
    "8a": "labels, CNI-CGAN − RCGAN-U, at the lowest and highest rates",
}
