"""Carries jobs out: steps, checkpoints and results."""
