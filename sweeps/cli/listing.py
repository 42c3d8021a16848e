"""What `plan` and `status` print."""

import shlex
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING

from cnicgan.storage.folder import ResultsFolder
from cnicgan.storage.lock import describe_driver, live_state
from cnicgan.storage.manifests import current_manifests, planned_runs, settled_by
from cnicgan.storage.trash import Trash, in_bytes

from ..progress import display

if TYPE_CHECKING:
    from ..files.plan import Plan

MAX_FAILURES_SHOWN = 20


def plan_lines(plan: "Plan", folder: ResultsFolder) -> Iterator[str]:
    from cnicgan.execution.runner import least_work
    from cnicgan.planning.jobs import RescoreJob
    from cnicgan.planning.twins import Twins

    statuses = folder.statuses()
    if statuses.keys() - plan.runs.keys() and plan.runs.keys() - statuses.keys():
        plan.recognise(Twins(folder.records().values()))
    yield from plan.contents
    for run_id, title in plan.titles.items():
        status = statuses.get(run_id)
        state = "done" if status == "done" else "to do"
        earlier = [f"({status} before)"] if status in ("failed", "pruned") else []
        if state != "done" and isinstance(
            least_work(plan.variants[run_id][0], plan.twins, folder), RescoreJob
        ):
            earlier = ["(trained: it is only scored again)"]
        yield "  ".join([f"{state:<5}", run_id, title, *earlier])
    for search in plan.searches:
        sampled = len(plan.trials_so_far(search, folder))
        over = ", ".join(search.space) or "nothing that this method reads"
        yield f"search {search.point.job.title}: {sampled} of {search.trials} sampled, over {over}"
    yield from (f"warning: {warning}" for warning in plan.warnings + folder.take_warnings())
    done, to_do = plan.tally(folder, statuses)
    yield f"{plan.sweep.name}: {done + to_do.total()} runs, {done} done, {to_do.total()} to do"


def status_lines(path: Path) -> Iterator[str]:
    folder = ResultsFolder.existing(path)
    statuses, live = folder.statuses(), live_state(folder)
    running = {progress["id"] for progress in live["running"]} if live else set()
    states = statuses | {run_id: "running" for run_id in running if statuses.get(run_id) != "done"}

    for manifest in current_manifests(folder):
        run_ids, unsampled = planned_runs(manifest)
        counts = Counter(states.get(run_id, "to do") for run_id in run_ids)
        if "pruned" not in settled_by(manifest):
            counts["to do"] += counts.pop("pruned", 0)
        counts["to do"] += unsampled
        shown = ["done", "running", "failed", *["pruned"] * bool(counts["pruned"]), "to do"]
        parts = ", ".join(f"{counts[state]} {state}" for state in shown)
        yield f"{manifest['name']}: {counts.total()} runs: {parts}"
        if not live and counts["to do"] + counts["failed"]:
            yield f"  to finish: {manifest['command']} --out {shlex.quote(str(path))}"

    failed = [run_id for run_id, state in states.items() if state == "failed"]
    for record in filter(None, map(folder.record, failed[:MAX_FAILURES_SHOWN])):
        yield f"failed {record['run_id']} ({record['settings']['method']}): {display.summary(record)}"
    if len(failed) > MAX_FAILURES_SHOWN:
        yield f"and {len(failed) - MAX_FAILURES_SHOWN} more failed: see results.csv"
    yield from (f"warning: {warning}" for warning in folder.take_warnings())
    if size := Trash(folder.path).size:
        yield f"The trash holds {in_bytes(size)}. `cnicgan trash` lists and empties it."
    if live:
        yield f"Running: {describe_driver(live)}, {display.time_left(live['seconds_left'])}"
        yield from (f"  {display.progress_line(progress)}" for progress in live["running"])
    else:
        yield f"No sweep is running. The folder has {len(statuses)} records."
