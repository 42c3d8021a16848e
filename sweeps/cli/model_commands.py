"""The commands for one's own images: `fit`, `predict` and `sample`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from cnicgan.names import expanded
from cnicgan.storage.atomic import is_standard_output

from .arguments import Device, Plugins
from .output import say

if TYPE_CHECKING:
    from cnicgan.execution.stored_run import StoredRun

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
    plugins: Plugins = None,
    device: Device = "auto",
) -> None:
    """Train a classifier and a generator on a folder of your own images."""
    from ..files.sweep import single_run

    asked = [*(overrides or []), *([] if prior is None else [f"prior={prior}"])]
    settings = next(single_run(asked, plugins or []).points())

    from .fit_session import fit_folder

    fit_folder(expanded(folder), expanded(out), settings, encoder, device)


def predict(
    model: ModelFolder,
    images: Annotated[Path, typer.Argument(metavar="IMAGES", help="A folder, or one image.")],
    out: Annotated[Path, typer.Option(metavar="FILE.csv", help="The table to write.")],
    plugins: Plugins = None,
) -> None:
    """Write each image's path, its class, and the probability of every class."""
    from cnicgan.api.predict import write_predictions

    counts = write_predictions(_open(model, plugins), expanded(images), expanded(out))
    each = ", ".join(f"{name} {count:,}" for name, count in counts.most_common())
    say(f"{counts.total():,} images ({each}): {out}", aside=is_standard_output(out))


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
    plugins: Plugins = None,
) -> None:
    """Generate images."""
    from cnicgan.api.sample import write_samples

    written = write_samples(_open(model, plugins), expanded(out), class_name, count, seed)
    say(f"{written:,} images: {out}", aside=is_standard_output(out))


def _open(folder: Path, plugins: list[Path] | None) -> "StoredRun":
    from cnicgan.execution.stored_run import StoredRun, read_model
    from cnicgan.planning.plugins import load_plugins

    load_plugins(plugins or [])
    return StoredRun(*read_model(expanded(folder)))
