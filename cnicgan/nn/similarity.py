"""The most similar rows, without ever holding all pairs."""

import torch
from torch import Tensor

ROWS_AT_ONCE = 256


def most_similar(rows: Tensor, among: Tensor, count: int) -> tuple[Tensor, Tensor]:
    """For each row, its largest dot products with the rows of `among`, and their indices."""
    found = [(some @ among.T).topk(min(count, len(among))) for some in rows.split(ROWS_AT_ONCE)]
    return torch.cat([some.values for some in found]), torch.cat([some.indices for some in found])


def similar_blocks(rows: Tensor, halvings: int) -> list[Tensor]:
    """The indices of the rows in 2 ** `halvings` blocks, each halved along its widest direction."""
    blocks = [torch.arange(len(rows), device=rows.device)]
    for _ in range(halvings):
        blocks = [half for block in blocks for half in _halves(block, rows[block])]
    return blocks


def _halves(indices: Tensor, rows: Tensor) -> tuple[Tensor, ...]:
    widest = torch.linalg.eigh(rows.T.cov()).eigenvectors[:, -1]
    return indices[(rows @ widest).argsort(stable=True)].tensor_split(2)
