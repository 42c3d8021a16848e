"""What `cnicgan plan` prints."""

from collections.abc import Iterator

from cnicgan.execution.runner import least_work
from cnicgan.planning.finished_runs import FinishedRuns
from cnicgan.planning.jobs import RescoreJob
from cnicgan.storage.folder import ResultsFolder

from ..files.more_seeds import add_all_seeds, add_seeds
from ..files.plan import Plan
from .estimating import estimate_line
from .result_commands import judge


def plan_lines(plan: Plan, folder: ResultsFolder, measures: bool = False) -> Iterator[str]:
    statuses = folder.statuses()
    if statuses.keys() - plan.runs.keys() and plan.runs.keys() - statuses.keys():
        plan.recognise(FinishedRuns(folder.records().values()))
    plan.add_stored_winners(folder)
    add_seeds(plan, folder, judge)
    yield from plan.contents
    for run_id, point in plan.runs.items():
        status = statuses.get(run_id)
        state = "done" if status == "done" else "to do"
        earlier = [f"({status} before)"] if status in ("failed", "pruned") else []
        if state != "done" and isinstance(
            least_work(plan.variants[run_id][0], plan.finished_runs, folder), RescoreJob
        ):
            earlier = ["(trained: it is only scored again)"]
        yield "  ".join([f"{state:<5}", run_id, plan.title(point), *earlier])
    for search in plan.searches:
        sampled = len(search.asked(folder))
        over = ", ".join(search.space) or "nothing that this method reads"
        title = f"{search.point.arm} {search.point.job.title}".strip()
        yield f"search {title}: {sampled} of {search.trials} sampled, over {over}"
    yield from (f"warning: {warning}" for warning in plan.warnings + folder.take_warnings())
    done, to_do = plan.tally(folder, statuses)
    if to_do:
        yield estimate_line(plan, folder, statuses, measures)
    yield f"{plan.sweep.name}: {done + to_do.total()} runs, {done} done, {to_do.total()} to do"
    if to_do and plan.comparisons:
        add_all_seeds(plan, folder, judge)
        most = plan.tally(folder, statuses)[1].total()
        yield f"That is the least. If no open comparison is decided before its max_seeds: {most} to do."
        yield estimate_line(plan, folder, statuses, measures)
