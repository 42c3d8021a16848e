"""Finds copies and bursts by an encoder's features, and turned or mirrored copies by pixels.

A spy whose copy is still labelled scores far higher than its class does in U, and so every share
comes out too low. Each group of copies therefore counts as one image.
"""

from functools import reduce

import numpy as np
import torch
import torch.nn.functional as F
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components
from torch import Tensor

from ..nn.similarity import most_similar

# Two images are copies if they are this much closer, in cosine distance, than either is to its
# 20th neighbour. So a class of images that are all alike is not taken for one burst.
CLOSER, CLOSER_IN_A_BURST, NEIGHBOUR = 0.2, 0.4, 20
IDENTICAL, ROWS_AT_ONCE = 1e-5, 1024
# An encoder tells an image from its turns, so those are compared as thumbnails. Even after scaling
# or compression, a copy's squared distance is mostly below this share of the 20th neighbour's.
THUMBNAIL_SIDE, CLOSER_IN_PIXELS = 16, 0.05


def originals_of(features: Tensor, labelled: int) -> np.ndarray:
    """For each row, the first that it is a copy of, or else itself. The `labelled` come first."""
    unit = F.normalize(features - features.mean(0))
    similarities, nearest = most_similar(unit, unit, NEIGHBOUR + 1)
    distances, neighbours = 1 - similarities.numpy(), nearest.numpy()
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


def same_pictures(thumbnails: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """A number for each image, which it shares with its quarter turns and mirrors in its class."""
    pairs = [np.empty((0, 2), int)]
    for members in (np.flatnonzero(labels == label) for label in np.unique(labels)):
        pairs.append(members[_turned_pairs(thumbnails[members])])
    ends = np.concatenate(pairs).T
    links = coo_array((np.ones(ends.shape[1]), tuple(ends)), shape=(len(labels),) * 2)
    return connected_components(links, directed=False)[1]


def are_copies(thumbnails: np.ndarray, of: np.ndarray) -> np.ndarray:
    """For each thumbnail, whether it is one of the others, perhaps turned or mirrored."""
    others, found = torch.tensor(of, dtype=torch.float64).flatten(1), []
    for start in range(0, len(thumbnails), ROWS_AT_ONCE):
        sides = _turns(thumbnails[start : start + ROWS_AT_ONCE])
        distances, nearest = reduce(torch.minimum, (torch.cdist(s, others) for s in sides)).min(1)
        found.append(distances < _limits(others[nearest], others))
    return torch.cat(found).numpy()


def _turns(thumbnails: np.ndarray) -> list[Tensor]:
    """As rows, with the upright ones first."""
    pixels = torch.tensor(thumbnails, dtype=torch.float64)
    sides = (pixels, pixels.flip(2))
    return [side.rot90(turn, (1, 2)).flatten(1) for side in sides for turn in range(4)]


def _limits(rows: Tensor, among: Tensor) -> Tensor:
    """How far from each row its copies may lie."""
    neighbour, batches = min(NEIGHBOUR, len(among) // 2) + 1, rows.split(ROWS_AT_ONCE)
    reach = torch.cat([torch.cdist(some, among).kthvalue(neighbour).values for some in batches])
    # Rounding leaves a pixel up to one level off, however few images there are to compare with.
    return (CLOSER_IN_PIXELS**0.5 * reach).clamp(min=rows.shape[1] ** 0.5)


def _turned_pairs(thumbnails: np.ndarray) -> np.ndarray:
    upright, *turns = _turns(thumbnails)
    batches, limits, pairs = upright.split(ROWS_AT_ONCE), _limits(upright, upright), []
    for number, (rows, limit) in enumerate(zip(batches, limits.split(ROWS_AT_ONCE), strict=True)):
        straight = torch.cdist(rows, upright)
        turned = reduce(torch.minimum, (torch.cdist(rows, turn) for turn in turns))
        is_copy = turned < torch.minimum(limit[:, None], limits)
        is_copy &= turned < straight / 2  # Or else they are two that are symmetric and alike.
        pairs.append(is_copy.nonzero().numpy() + np.array([number * ROWS_AT_ONCE, 0]))
    return np.concatenate(pairs)


def most_like_unlabeled(positives: Tensor, groups: np.ndarray, unlabeled: Tensor) -> np.ndarray:
    """For each labelled image, the member of its group that lies the way that U's images do."""
    unit_p, unit_u = (F.normalize(rows - unlabeled.mean(0)) for rows in (positives, unlabeled))
    likeness = most_similar(unit_p, unit_u, NEIGHBOUR)[0].mean(1).numpy()
    best = {groups[row]: row for row in np.argsort(likeness, kind="stable")}
    return np.array([best[group] for group in groups])
