"""The commands that ask something of a running sweep: a second `cnicgan run`, and `cancel`."""

import time
from collections.abc import Iterator
from pathlib import Path

from cnicgan.errors import InputError, Interrupted
from cnicgan.storage import requests
from cnicgan.storage.folder import ResultsFolder
from cnicgan.storage.formats import Document
from cnicgan.storage.lock import describe_driver, live_state
from cnicgan.storage.manifests import current_manifests
from cnicgan.storage.selection import Selection, facts_of_plan, planned_facts

from ..progress import display
from .output import confirms, say
from .status import status_of, sweep_line

POLL_SECONDS, LOOK_SECONDS = 0.3, 5.0


def driver_of(folder: ResultsFolder) -> Document | None:
    """What a running sweep has last published, if it takes requests."""
    live = live_state(folder)
    return live if live and live["driver"].get("takes_requests") else None


def hand_over(folder: ResultsFolder, request: Document, live: Document) -> int | None:
    """Follows the sweep to its end, and gives the exit status; or None if the driver has gone."""
    say(f"{folder.path} is in use by {describe_driver(live)}, which is asked to take this sweep.")
    file, shown, looked = requests.submit(folder, request), "", 0.0
    try:
        for answer in _answers(folder, file):
            if answer["state"] == "refused":
                raise InputError(f"the running command cannot take this sweep: {answer['error']}")
            if answer["state"] == "ended":
                say(f"{answer['done']} runs done, {answer['failed']} failed")
                if answer["winners"]:
                    say(f"The best settings, as a sweep file: {answer['winners']}")
                return int(bool(answer["failed"] or answer["unmeasured"]))
            if answer["state"] == "taken" and time.monotonic() - looked > LOOK_SECONDS:
                found = status_of(folder, Selection([answer["name"]]))
                lines = [
                    *map(sweep_line, found["sweeps"]),
                    *map(display.progress_line, found["running"]),
                ]
                if lines[0] != shown or time.monotonic() - looked > 6 * LOOK_SECONDS:
                    say("\n  ".join(lines))
                    shown, looked = lines[0], time.monotonic()
    except Interrupted:
        raise Interrupted("Interrupted. The other command goes on with this sweep.") from None
    return None


def cancel_runs(path: Path, selection: Selection, confirmed: bool) -> None:
    if not selection:
        raise InputError("say which runs, with --where KEY=VALUE or --sweep NAME.")
    if not driver_of(folder := ResultsFolder.existing(path)):
        raise InputError(f"no sweep is running in {path}.")
    manifests, statuses = current_manifests(folder), folder.statuses()
    runs = [run for manifest in manifests for run in planned_facts(manifest)]
    searches = [
        (m, s)
        for m in manifests
        for s in m["searches"]
        if len(s["asked"]) < s["trials"] or s["to_follow"]
    ]
    selection.spell([*runs, *(facts_of_plan(*own) for own in searches)])
    chosen = {
        r["run_id"]: r for r in runs if selection.admits(r) and statuses.get(r["run_id"]) != "done"
    }
    keys = [
        search["key"]
        for manifest, search in searches
        if selection.admits(facts_of_plan(manifest, search))
    ]
    if not (chosen or keys):
        say("No run that is still to do matches. Nothing was cancelled.")
        return
    for run_id, run in chosen.items():
        place = f"{Path(run['dataset']).name} {run['method']} seed {run['seed']}"
        say("  ".join(filter(None, [run_id, run["sweep"], run.get("arm"), place])))
    what = f"{len(chosen)} runs" + f" and the rest of {len(keys)} searches" * bool(keys)
    if not (confirmed or confirms(f"Cancel {what}?")):
        say("Nothing was cancelled.")
        return
    file = requests.submit(folder, {"cancel": list(chosen), "searches": keys})
    if not any(answer["state"] == "ended" for answer in _answers(folder, file)):
        raise InputError("the sweep has ended meanwhile.")
    say(f"Cancelled {what}. They keep their checkpoints, and `cnicgan run` takes them up again.")


def _answers(folder: ResultsFolder, file: Path) -> Iterator[Document]:
    """Until the last one, or until the driver has gone."""
    while True:
        is_alive, answer = driver_of(folder), requests.read_request(file)
        if answer and answer["state"] in ("ended", "refused"):
            file.unlink(missing_ok=True)
            yield answer
            return
        if not (answer and is_alive):
            return
        yield answer
        time.sleep(POLL_SECONDS)
