"""`fit` on a pretrained encoder: its features, and a classifier of them in closed form."""
