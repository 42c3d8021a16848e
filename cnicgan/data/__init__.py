"""Data sets: what they hold, how they are read, and how they are split into P and U."""
