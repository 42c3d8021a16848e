"""The commands for one's own images: `fit`, `predict` and `sample`."""

import sys
from pathlib import Path
from typing import Annotated

import typer

ModelFolder = Annotated[
    Path, typer.Argument(metavar="MODEL", help="The --out of `fit`, or a run's folder.")
]


def fit(
    folder: Annotated[
        Path, typer.Argument(metavar="FOLDER", help="Has <class>/* and unlabeled/*.")
    ],
    out: Annotated[Path, typer.Option(metavar="MODEL", help="The folder for the model.")],
    prior: Annotated[
        str | None,
        typer.Option(
            metavar="SHARE",
            help="Of the unlabeled images, those that belong to a class. Default: estimated.",
        ),
    ] = None,
    encoder: Annotated[
        str | None,
        typer.Option(metavar="NAME", help="A pretrained network: a timm name, or its folder."),
    ] = None,
    overrides: Annotated[
        list[str] | None,
        typer.Option("--set", metavar="KEY=VALUE", help="Replace a setting. Repeatable."),
    ] = None,
) -> None:
    """Train a classifier and a generator on a folder of your own images."""
    from ..files.sweep import single_run

    asked = [*(overrides or []), *([] if prior is None else [f"prior={prior}"])]
    settings = next(single_run(asked).points())

    from .fit_session import fit_folder

    fit_folder(folder.expanduser(), out.expanduser(), settings, encoder)


def predict(
    model: ModelFolder,
    images: Annotated[Path, typer.Argument(metavar="IMAGES", help="A folder, or one image.")],
    out: Annotated[Path, typer.Option(metavar="FILE.csv", help="The table to write.")],
) -> None:
    """Write each image's path, its class, and the probability of every class."""
    from cnicgan.api.predict import write_predictions
    from cnicgan.model import load_model

    def skip(error: Exception) -> None:
        print(f"warning: skipped {error}", file=sys.stderr)

    counts = write_predictions(load_model(model), images.expanduser(), out.expanduser(), skip)
    each = ", ".join(f"{name} {count:,}" for name, count in counts.most_common())
    print(f"{counts.total():,} images ({each}): {out}")


def sample(
    model: ModelFolder,
    out: Annotated[
        Path, typer.Option(metavar="FILE.png", help="A grid; or a folder, for single images.")
    ] = Path("samples.png"),
    class_name: Annotated[
        str | None, typer.Option("--class", metavar="NAME", help="Default: every class.")
    ] = None,
    count: Annotated[int, typer.Option(metavar="N", min=1, help="Images of each class.")] = 10,
    seed: Annotated[int, typer.Option(metavar="N", min=0, help="Another gives other images.")] = 0,
) -> None:
    """Generate images."""
    from cnicgan.api.predict import write_samples
    from cnicgan.model import load_model

    written = write_samples(load_model(model), out.expanduser(), class_name, count, seed)
    print(f"{written:,} images: {out}")
