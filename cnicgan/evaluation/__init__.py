"""Measures trained networks. Only this side sees the test set and the hidden labels of U."""
