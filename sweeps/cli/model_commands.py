"""The commands for one's own images: `fit`, `predict` and `sample`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from cnicgan.errors import InputError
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
        Path,
        typer.Argument(metavar="FOLDER", help="Has <class>/*, unlabeled/*, and perhaps other/*."),
    ],
    out: Annotated[Path, typer.Option(metavar="MODEL", help="The folder for the model.")],
    labels: Annotated[
        Path | None,
        typer.Option(metavar="FILE.csv", help="Paths and their classes, in place of folders."),
    ] = None,
    prior: Annotated[
        str | None,
        typer.Option(
            metavar="SHARE",
            help="The share of the unlabeled images in a class: 16%, or horse=12%,ship=4%. "
            "Default: estimated.",
        ),
    ] = None,
    encoder: Annotated[
        str | None,
        typer.Option(
            metavar="NAME",
            help="A pretrained network: a timm name, its folder, or `none`. "
            "Default: DINOv2, except for some small grey images.",
        ),
    ] = None,
    replace: Annotated[
        bool,
        typer.Option("--replace", help="Replace the model in --out, once the new one is whole."),
    ] = False,
    generator: Annotated[
        bool, typer.Option("--generator", help="On an encoder: train it now, and not when needed.")
    ] = False,
    overrides: Annotated[
        list[str] | None,
        typer.Option("--set", metavar="KEY=VALUE", help="Replace a setting. Repeatable."),
    ] = None,
    plugins: Plugins = None,
    device: Device = "auto",
) -> None:
    """Train a classifier, and a generator, on a folder of your own images."""
    from ..files.sweep import single_run

    settings = next(single_run(overrides or [], plugins or []).points())

    from .fit_session import FitRequest, fit_folder

    table = labels and expanded(labels)
    fit_folder(
        FitRequest(
            expanded(folder),
            expanded(out),
            settings,
            table,
            prior,
            encoder,
            replace,
            generator,
            device,
        )
    )


def predict(
    model: ModelFolder,
    images: Annotated[Path, typer.Argument(metavar="IMAGES", help="A folder, or one image.")],
    out: Annotated[
        Path | None, typer.Option(metavar="FILE.csv", help="The table to write.")
    ] = None,
    min_probability: Annotated[
        float, typer.Option(metavar="P", min=0, max=1, help="Below this, an image gets no class.")
    ] = 0.0,
    sort_into: Annotated[
        Path | None,
        typer.Option(metavar="DIR", help="Copy each image into a folder for its class."),
    ] = None,
    plugins: Plugins = None,
) -> None:
    """Write each image's path, its class, and the probability of every class."""
    if not (out or sort_into):
        raise InputError("give --out FILE.csv, --sort-into DIR, or both.")
    from cnicgan.api.predict import write_predictions

    out, sort_into = (place and expanded(place) for place in (out, sort_into))
    counts = write_predictions(
        _open(model, plugins), expanded(images), out, min_probability, sort_into, expanded(model)
    )
    each = ", ".join(f"{name or 'unsure'} {count:,}" for name, count in counts.most_common())
    places = ", ".join(str(place) for place in (out, sort_into) if place)
    say(
        f"{counts.total():,} images ({each}): {places}", aside=bool(out and is_standard_output(out))
    )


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
    from cnicgan.execution.stored_run import LATER

    if LATER in (run := _open(model, plugins)).record:
        from .fit_session import add_generator

        add_generator(run, expanded(model))
        run = _open(model, plugins)
    written = write_samples(run, expanded(out), class_name, count, seed)
    say(f"{written:,} images: {out}", aside=is_standard_output(out))


def _open(folder: Path, plugins: list[Path] | None) -> "StoredRun":
    from cnicgan.execution.stored_run import StoredRun, read_model
    from cnicgan.parts.plugins import load_plugins

    load_plugins(plugins or [])
    return StoredRun(*read_model(expanded(folder)))
