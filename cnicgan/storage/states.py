"""The state of each run. The terminal, `status` and the report's page all take it from here."""

import re
from collections.abc import Collection, Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path, PurePath

import safetensors

from ..errors import DamagedFileError
from .folder import AN_ID, CHECKPOINT, REQUESTS, ResultsFolder
from .formats import NOTES, Document, load_document
from .lock import LIVE

CANCELLED = ".cancelled"


@dataclass(frozen=True)
class State:
    name: str = "waiting"
    """Or running, cancelled, interrupted, failed, pruned or done."""
    step: int = 0
    steps: int = 0
    curves: list[Document] = field(default_factory=list)
    """So far. Those of a run that has ended are in its record."""


def states_of(
    folder: ResultsFolder, endings: Mapping[str, str], live: Document | None
) -> dict[str, State]:
    """`endings` are the records' statuses, and `live` is `live_state`. Other runs are waiting."""
    states = {}
    # A driver that was killed has left its last news, which may be all that there is of a run.
    news = live or folder.read(LIVE) or {"running": []}
    in_progress = {one["id"]: one for one in news["running"] if one.get("kind") == "run"}
    for run_id, progress in in_progress.items():
        states[run_id] = _reached("interrupted", progress)
    for checkpoint in folder.path.glob(f"runs/{AN_ID}/{CHECKPOINT}"):
        if checkpoint.parent.name not in endings and (saved := saved_in(checkpoint)):
            states[checkpoint.parent.name] = saved
    states |= {run_id: State(ending) for run_id, ending in endings.items()}
    for mark in folder.path.glob(f"{REQUESTS}/{AN_ID}{CANCELLED}"):
        states[mark.stem] = replace(states.get(mark.stem, State()), name="cancelled")
    if live:
        states |= {run_id: _reached("running", one) for run_id, one in in_progress.items()}
    return states | {i: State("done") for i, ending in endings.items() if ending == "done"}


def saved_in(checkpoint: Path) -> State | None:
    """Reads only its notes, and none of its weights."""
    with (
        suppress(OSError, safetensors.SafetensorError, DamagedFileError),
        safetensors.safe_open(checkpoint, "numpy") as arrays,
    ):
        return _reached("interrupted", load_document(arrays.get_tensor(NOTES).tobytes())["notes"])
    return None


def mark_cancelled(folder: ResultsFolder, run_id: str) -> None:
    folder.write(f"{REQUESTS}/{run_id}{CANCELLED}", {})


def take_up(folder: ResultsFolder, run_ids: Collection[str]) -> None:
    """These runs have been asked for again, and no longer count as cancelled."""
    for mark in folder.path.glob(f"{REQUESTS}/{AN_ID}{CANCELLED}"):
        if mark.stem in run_ids:
            mark.unlink(missing_ok=True)


def failure_of(record: Document) -> str:
    """Its error, with the last line of a plugin that the traceback passes through."""
    frames = re.findall(r'^  File "(.+\.py)", line (\d+)', record.get("traceback", ""), re.M)
    # Plugins are compiled under their relative names, and installed code under absolute ones.
    places = [f" ({file}, line {line})" for file, line in frames if not PurePath(file).anchor]
    return record["error"] + "".join(places[-1:])


def _reached(name: str, progress: Document) -> State:
    return State(
        name, progress.get("step", 0), progress.get("steps", 0), progress.get("curves", [])
    )
