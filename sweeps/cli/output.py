"""What commands print. A reader that has gone, such as `head`, must not end the work."""

import os
import sys
import warnings
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

import typer

from cnicgan.errors import InputError, Notice


def say(text: object, aside: bool = False) -> None:
    """To standard output, or `aside` to standard error."""
    stream = sys.stderr if aside else sys.stdout
    try:
        print(text, file=stream, flush=True)
    except OSError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())


@contextmanager
def plain_notices() -> Iterator[None]:
    def show(message: Any, category: type[Warning], *place: Any) -> None:
        if issubclass(category, Notice):
            say(f"warning: {message}", aside=True)
        else:
            usual(message, category, *place)

    with warnings.catch_warnings(action="default", category=Notice):
        usual, warnings.showwarning = warnings.showwarning, show  # type: ignore[assignment]
        yield


def confirms(question: str) -> bool:
    with suppress(typer.Abort):
        return typer.confirm(question)
    raise InputError("there is nobody to ask. Give --yes.")
