"""Finished runs as a data frame, and each figure and table as a function of that frame."""

from .comparisons import compare
from .figures.against import plot
from .latex import as_latex
from .paper.architecture import figure1
from .paper.claims import claims
from .paper.figures import (
    confusion_matrices,
    figure2,
    figure3,
    figure4,
    figure5,
    figure6,
    figure7,
    training_curves,
)
from .paper.tables import table1, table2
from .results import load_results
from .tables import table

__all__ = [
    "as_latex",
    "claims",
    "compare",
    "confusion_matrices",
    "figure1",
    "figure2",
    "figure3",
    "figure4",
    "figure5",
    "figure6",
    "figure7",
    "load_results",
    "plot",
    "table",
    "table1",
    "table2",
    "training_curves",
]
