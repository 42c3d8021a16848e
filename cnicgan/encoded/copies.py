"""Finds copies and bursts among an encoder's features.

A spy whose twin is still labelled scores far higher than its class does in U, and so every share
comes out too low. Each group of copies therefore counts as one image.
"""

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

# Two images are copies if they are this much closer, in cosine distance, than either is to its
# 20th neighbour. So a class of images that are all alike is not taken for one burst.
CLOSER, CLOSER_IN_A_BURST, NEIGHBOUR = 0.2, 0.4, 20
IDENTICAL, ROWS_AT_ONCE = 1e-5, 1024


def originals_of(features: Tensor, labelled: int) -> np.ndarray:
    """For each row, the first that it is a copy of, or else itself. The `labelled` come first."""
    unit = F.normalize(features - features.mean(0))
    nearest = [
        (1 - rows @ unit.T).topk(min(NEIGHBOUR + 1, len(unit)), largest=False)
        for rows in unit.split(ROWS_AT_ONCE)
    ]
    distances, neighbours = (torch.cat(own).numpy() for own in zip(*nearest, strict=True))
    # Among few images, the 20th neighbour is one of another class.
    reach = distances[:, min(NEIGHBOUR, len(unit) // NEIGHBOUR)]
    apart = distances / np.minimum(reach[:, None], reach[neighbours]).clip(min=IDENTICAL)
    is_copy = (apart < CLOSER) | (distances < IDENTICAL)
    # U is far larger than P, so a natural cluster has images of U in it. A burst has none.
    is_near, in_u = apart[:labelled] < CLOSER_IN_A_BURST, neighbours[:labelled] >= labelled
    of_u = is_near & in_u & ~is_copy[:labelled]
    is_copy[:labelled] |= is_near & ~in_u & ~of_u.any(1, keepdims=True)
    originals = np.arange(len(unit))
    for row in np.flatnonzero(is_copy.sum(1) > 1):
        originals[row] = originals[neighbours[row, is_copy[row]]].min(initial=row)
    return originals
