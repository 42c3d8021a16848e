"""`cnicgan remove`: moves sweeps, or the runs that their edits have outdated, to the trash."""

import shlex
from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path

from cnicgan.errors import InputError, choose
from cnicgan.names import expanded
from cnicgan.planning.records import stored_run
from cnicgan.storage.folder import AN_ID, FROM_PYTHON, RUN_FILES, ResultsFolder
from cnicgan.storage.formats import Document
from cnicgan.storage.lock import hold
from cnicgan.storage.manifests import asked_trials, importance_file
from cnicgan.storage.trash import Trash, in_bytes
from cnicgan.storage.written import LISTING, Build, Written

from ..files.keeping import AS_WRITTEN, latest_copy
from ..files.naming import run_from
from ..progress.tensorboard import EVENTS_FILE
from .output import confirms, say

Manifests = dict[Path, Document]


def remove_from(path: Path, named: Sequence[str], unneeded: bool, confirmed: bool) -> None:
    if bool(named) == unneeded:
        raise InputError("name the sweeps or the runs to remove, or give --unneeded.")
    ResultsFolder.existing(path)
    with hold(path, "cnicgan remove") as folder:
        manifests, present = folder.manifests(), set(folder.run_ids())
        _refuse_unknown_needs(folder)
        by_id = present.intersection(named)
        names = {_name(name, manifests, folder) for name in named if name not in by_id}
        going = {
            file: manifest for file, manifest in manifests.items() if manifest["name"] in names
        }
        if unneeded:
            going = _outdated(manifests, folder)
        staying = [manifest for file, manifest in manifests.items() if file not in going]
        needed = {run_id for manifest in staying for run_id in _planned(folder, manifest)}
        needed.update(file.parent.name for file in folder.path.glob(f"runs/{AN_ID}/{FROM_PYTHON}"))
        planned = {run_id for manifest in going.values() for run_id in _planned(folder, manifest)}
        runs = (present & planned) - needed | by_id
        if not (runs or names):
            say("No run has been outdated by an edit of its sweep. Nothing was removed.")
            return

        say("\n".join(f"{run_id}  {_title(folder.record(run_id))}" for run_id in sorted(runs)))
        what = " and ".join([*(f"the sweep {name}" for name in sorted(names)), f"{len(runs)} runs"])
        if not (confirmed or confirms(f"Move {what} to the trash?")):
            say("Nothing was removed.")
            return
        # The manifests last: after an interruption the same command must still find the sweep.
        files = [*_files_of_runs(folder, runs)]
        files += [folder.path / "optuna" / f"{name}.db" for name in names]
        files += _files_of_sweeps(folder, going, staying, planned - needed)
        (trash := Trash(folder.path)).take(what, dict.fromkeys(files))
        say(
            f"Removed {what}. `cnicgan restore` undoes that. The trash holds {in_bytes(trash.size)}."
        )


def _refuse_unknown_needs(folder: ResultsFolder) -> None:
    """What a sweep with a damaged manifest needs cannot be known."""
    for aside in folder.path.glob("damaged/sweeps-*.json-*"):
        name = aside.name.removeprefix("sweeps-").rpartition("-")[0]
        if not (folder.path / "sweeps" / name).exists():
            raise InputError(
                f"the manifest {name} is damaged, so the runs that it needs are unknown. Run that "
                f"sweep again, or give it up by deleting {aside}."
            )


def _name(typed: str, manifests: Manifests, folder: ResultsFolder) -> str:
    """A sweep's name in the folder, from that or from the path of its file."""
    known, file = sorted({manifest["name"] for manifest in manifests.values()}), expanded(typed)
    if typed in known:
        return typed
    newest_first = sorted(manifests.values(), key=lambda manifest: -manifest["written"])
    for manifest in run_from(file, newest_first, folder.path):
        return manifest["name"]
    if file.suffix or len(file.parts) > 1:
        raise InputError(f"{typed} has not been run here. The sweeps, by name: {', '.join(known)}.")
    return choose(typed, known, "sweep")


def _outdated(manifests: Manifests, folder: ResultsFolder) -> Manifests:
    """The manifests whose command has since been run again, on the same data."""

    def data_of(manifest: Document) -> dict[str, set[str]]:
        found = defaultdict(set)
        for record in filter(None, map(folder.record, _planned(folder, manifest))):
            found[Path(record["data"]["name"]).name].add(record["data"]["fingerprint"])
        return found

    by_command = defaultdict(list)
    for file, manifest in sorted(manifests.items(), key=lambda item: -item[1]["written"]):
        words = shlex.split(manifest["command"])
        options = words[3 if words[1:2] == ["run"] else 2 :]  # The file's path has many spellings.
        by_command[manifest["name"], *options].append(file)
    outdated = {}
    for newest, *earlier in (files for files in by_command.values() if len(files) > 1):
        if any(search["to_follow"] for search in manifests[newest]["searches"]):
            continue  # Until its arms have their winners, it is not known which runs it needs.
        places = [*manifests[newest]["points"], *manifests[newest]["searches"]]
        names, now = (
            {Path(p["settings"]["dataset"]).name for p in places},
            data_of(manifests[newest]),
        )
        for file in earlier:
            # Runs on data that has been overwritten could never be made again.
            if all(then <= now[n] for n, then in data_of(manifests[file]).items() if n in names):
                outdated[file] = manifests[file]
    return outdated


def _planned(folder: ResultsFolder, manifest: Document) -> set[str]:
    trials = (t for s in manifest["searches"] for t in asked_trials(folder, s["key"], s["space"]))
    return {p["run_id"] for p in manifest["points"]} | {i for t in trials for i in t["run_ids"]}


def _title(record: Document | None) -> str:
    return f"{stored_run(record).title} ({record['status']})" if record else "unfinished"


def _files_of_runs(folder: ResultsFolder, runs: set[str]) -> Iterator[Path]:
    """Only the files that we wrote. What a user has put beside them stays."""
    for run_id in sorted(runs):
        yield from (folder.place(run_id) / name for name in RUN_FILES)
    for curves in folder.path.glob(f"tensorboard/*-{AN_ID}"):
        if curves.name.rpartition("-")[2] in runs:
            yield curves / EVENTS_FILE


def _files_of_sweeps(
    folder: ResultsFolder, going: Manifests, staying: list[Document], runs: set[str]
) -> Iterator[Path]:
    kept = {importance_file(s["key"], s["space"]) for one in staying for s in one["searches"]}
    for file, manifest in going.items():
        for search in manifest["searches"]:
            trials = folder.path.glob(f"searches/{search['key']}/{AN_ID}.json")
            yield from (trial for trial in trials if trial.stem in runs)
            if (importance := importance_file(search["key"], search["space"])) not in kept:
                yield folder.path / importance
        copy = Written(file.with_suffix(""))
        yield from (copy.place / name for name in copy.checksums if copy.is_ours(name))
        yield copy.place / LISTING
        if not copy.checksums:
            yield from (copy.place / n for n in (AS_WRITTEN, f"{manifest['origin']['stem']}.yaml"))
    latest = Build(folder.path / "sweeps")
    for file, manifest in going.items():
        name = latest_copy(file.with_suffix("")).name
        if latest.is_ours(name) and all(one["name"] != manifest["name"] for one in staying):
            yield latest.place / name
    yield from going
