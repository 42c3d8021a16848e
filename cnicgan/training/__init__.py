"""Algorithm 1. It sees P, U and π, does no I/O, and keeps all of its state in `state_dict`."""
