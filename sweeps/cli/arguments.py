"""The arguments that several commands share."""

from pathlib import Path
from typing import Annotated, Literal

import typer

SweepName = Annotated[str, typer.Argument(metavar="SWEEP", help="A file, or a built-in's name.")]
Folder = Annotated[Path, typer.Argument(metavar="DIR", help="A results folder.")]
Out = Annotated[Path, typer.Option(metavar="DIR", help="The results folder.")]
DataDir = Annotated[
    Path | None,
    typer.Option(
        metavar="DIR", help="Data sets. Default: CNICGAN_DATA_DIR, then the user's cache."
    ),
]
Overrides = Annotated[
    list[str] | None,
    typer.Option("--set", metavar="KEY=VALUE", help="Replace a setting or an axis. Repeatable."),
]
Address = Annotated[
    str | None, typer.Option(metavar="HOST:PORT", help="Use this Ray cluster, or `auto`.")
]
Cpus = Annotated[float | None, typer.Option(metavar="N", help="Default: the `threads` setting, 1.")]
Gpus = Annotated[
    float | None,
    typer.Option(metavar="X", help="From 0 to 1. Default: a whole GPU, if there is one."),
]
MaxConcurrent = Annotated[int | None, typer.Option(metavar="N", help="Default: as many as fit.")]
RESULTS = Path("results")
Plugins = Annotated[
    list[Path] | None,
    typer.Option("--plugin", metavar="FILE.py", help="A file with parts of your own. Repeatable."),
]
Device = Annotated[
    Literal["auto", "cpu", "cuda"],
    typer.Option(case_sensitive=False, help="`auto` takes a GPU if there is one that works."),
]
Replay = Annotated[
    bool,
    typer.Option("--replay", help="On a GPU, replay steps as CUDA graphs. Experimental."),
]
RunsPerCard = Annotated[
    int | None,
    typer.Option(metavar="N", help="Runs on each GPU: the same as --gpus-per-run 1/N."),
]
Track = Annotated[
    list[str] | None, typer.Option(metavar="NAME", help="Also send to `mlflow` or `wandb`.")
]
Sweeps = Annotated[
    list[str] | None, typer.Option("--sweep", metavar="NAME", help="Only this sweep. Repeatable.")
]
Where = Annotated[
    list[str] | None,
    typer.Option(metavar="KEY=VALUE", help="Only runs with this setting, or arm. Repeatable."),
]
Yes = Annotated[bool, typer.Option("--yes", help="Do not ask.")]
