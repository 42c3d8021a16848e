"""Sweep files, and the runs that they stand for."""
