"""The time and the disk that the rest of a sweep will take."""

import statistics
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator

from cnicgan.config import Settings, frozen
from cnicgan.planning.jobs import Job, RunJob, stages
from cnicgan.planning.settings import PROBLEM, is_among
from cnicgan.storage.folder import WEIGHTS, ResultsFolder
from cnicgan.storage.formats import Document
from cnicgan.storage.trash import in_bytes

from ..files.plan import Plan

# Its record, its measures and its curves.
BYTES_BESIDE_WEIGHTS = 9000
LENGTHS = {
    "run": "steps",
    "pretrain": "pretrain.steps",
    "student": "pretrain.steps",
    "neighbours": "unlabeled_size",
    "oracle": "oracle.steps",
    "prior": "estimate.steps",
}
MOST_RECORDS_READ = 2000
Known = tuple[Settings, float, float | None]
"""A finished job's settings, its seconds, and its bytes if its files are there."""


def estimate_line(
    plan: Plan, folder: ResultsFolder, statuses: dict[str, str], measures: bool
) -> str:
    counts, examples = Counter[tuple](), dict[tuple, Job]()
    for job, count in _lacking(plan, folder, statuses):
        counts[key := _likeness(job)] += count
        examples[key] = job
    if measures:
        from cnicgan.execution.costs import measure_cost

        datasets = {key: plan.sources.load(info) for key, info in plan.datasets.items()}
        costs: dict[tuple, tuple[float, float | None] | None] = {
            key: measure_cost(job, datasets[job.dataset.fingerprint], "auto")
            for key, job in examples.items()
        }
    else:
        known = _finished(folder, statuses)
        costs = {key: _like(job, known[key[:3]]) for key, job in examples.items()}
    if unknown := sum(counts[key] for key, cost in costs.items() if cost is None):
        return f"No record here tells what {unknown} of its jobs will take. --measure finds out."
    found = [(counts[key], *cost) for key, cost in costs.items() if cost]
    hours = sum(count * seconds for count, seconds, _ in found) / 3600
    source = "a short measurement on this machine" if measures else "this folder's records"
    disk = ""
    if all(size is not None for *_, size in found):
        size = sum(count * ((size or 0) + BYTES_BESIDE_WEIGHTS) for count, _, size in found)
        disk = f" and {in_bytes(round(size))} of disk"
    return (
        f"About {hours:.2g} core-hours{disk}, by {source}."
        if hours < 100
        else f"About {hours:,.0f} core-hours{disk}, by {source}."
    )


def _lacking(
    plan: Plan, folder: ResultsFolder, statuses: dict[str, str]
) -> Iterator[tuple[Job, int]]:
    """Each job, and how many there are like it. A search's grid point stands for its trials."""
    runs = (point.job for run_id, point in plan.runs.items() if statuses.get(run_id) != "done")
    shared = {stage.id: stage for run in runs for stage in stages(run)}
    for search in plan.searches:
        settled = sum(
            statuses.get(i) in ("done", "pruned")
            for t in search.asked(folder)
            for i in t["run_ids"]
        )
        count = max(0, search.trials * len(search.seeds) - settled)
        count += len(search.followers) * (search.name not in plan.winners)
        for stage in stages(search.point.job) if count else ():
            if isinstance(stage, RunJob) or search.space.keys() & stage.settings:
                yield stage, count
            else:
                shared[stage.id] = stage
    yield from (
        (job, 1) for job in shared.values() if not (folder.path / job.folder / WEIGHTS).exists()
    )


def _likeness(job: Job) -> tuple:
    """Jobs that differ only in their problem take as long as each other."""
    of_method = (
        (name, value)
        for name, value in job.settings.items()
        if name == LENGTHS[job.kind] or not is_among(name, PROBLEM)
    )
    return job.kind, job.dataset.fingerprint, job.settings.get("method"), *sorted(of_method)


def _finished(folder: ResultsFolder, statuses: dict[str, str]) -> dict[tuple, list[Known]]:
    known: dict[tuple, list[Known]] = defaultdict(list)
    done = [run_id for run_id, status in statuses.items() if status == "done"]
    for record in filter(None, map(folder.record, done[:MOST_RECORDS_READ])):
        settings, data = record["settings"], record["data"]["fingerprint"]
        if "cpu_seconds" in record:
            files = (
                folder.place(record["run_id"]).glob("*")
                if folder.has_weights(record["run_id"])
                else ()
            )
            size = _size(file for file in files if file.suffix != ".json")
            known["run", data, settings["method"]].append((settings, record["cpu_seconds"], size))
        for job_id, kind in _kinds_of_shared(record).items():
            if kind == "student" and record["metrics"].get("second_opinion") == 0:
                continue  # It was skipped, which the next may not be.
            size = _size((folder.path / "shared" / job_id).glob(WEIGHTS))
            known[kind, data, None].append((settings, record["shared_cpu_seconds"][job_id], size))
    return known


def _kinds_of_shared(record: Document) -> dict[str, str]:
    """A record lists that work in the order of `stages`, but does not say what each job was."""
    oracle, listed = record.get("evaluator", {}).get("id"), record.get("shared_cpu_seconds", {})
    others = [job_id for job_id in listed if job_id != oracle]
    students = record["settings"].get("neighbours.students", 0)
    kinds = ["neighbours"] * bool(students)
    kinds += ["prior"] * (len(others) - len(kinds) - 1 - students)
    kinds += ["pretrain", *["student"] * students]
    return dict.fromkeys(listed, "oracle") | dict(zip(others, kinds, strict=False))


def _length(job: Job, settings: Settings) -> float:
    """Of a job of this kind with these settings."""
    times = settings["neighbours.student_length"] if job.kind == "student" else 1
    return times * settings.get(
        LENGTHS[job.kind], job.dataset.size if job.kind == "neighbours" else 1
    )


def _size(files: Iterable) -> float | None:
    return sum(file.stat().st_size for file in files) or None


def _like(job: Job, known: list[Known]) -> tuple[float, float | None] | None:
    """From the records whose settings are nearest, in proportion to the number of steps."""
    length, wanted = LENGTHS[job.kind], _likeness(job)[3:]
    distances = [
        sum(frozen(settings.get(name, value)) != value for name, value in wanted if name != length)
        for settings, *_ in known
    ]
    least = min(distances, default=0)
    if not (nearest := [one for one, far in zip(known, distances, strict=True) if far == least]):
        return None
    seconds = (
        s * _length(job, job.settings) / _length(job, settings) for settings, s, _ in nearest
    )
    sizes = [size for *_, size in nearest if size]
    return statistics.fmean(seconds), statistics.fmean(sizes) if sizes else None
