"""Networks, their inputs and their optimisers."""
