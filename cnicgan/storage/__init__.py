"""The results folder, and the formats of all that is stored."""
