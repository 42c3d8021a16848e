"""Writes what a sweep has planned, so that the report knows what is missing."""

import glob
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Any

from cnicgan.parts.contracts import Metric
from cnicgan.parts.registry import find
from cnicgan.planning.jobs import digest
from cnicgan.planning.measuring import key_of
from cnicgan.planning.settings import PLACING
from cnicgan.storage.folder import AN_ID, ResultsFolder
from cnicgan.storage.formats import Document
from cnicgan.storage.written import Written

from .keeping import keep_sweep
from .naming import origin_of
from .points import Point, PointSearch
from .sweep import Sweep

if TYPE_CHECKING:
    from .plan import Plan


def write_manifest(plan: "Plan", study: Sweep, folder: ResultsFolder, command: str) -> None:
    content = content_of(plan, study)
    if not (content["points"] or content["searches"]):
        return  # --set has left nothing of this study.
    manifest = {"name": study.name, "command": command, "written": plan.written, **content}
    manifest |= {"origin": origin_of(study, folder.path), "edition": study.version}
    place = f"sweeps/{study.name.lstrip('.') or 'sweep'}.{digest(content)}"
    keep_sweep(study, folder.path / place, is_latest=not plan.is_outdated)
    manifest["plugins"] = [f"{place}/parts/{one.revision}/{one.name}" for one in study.plugins]
    folder.write(file := folder.path / f"{place}.json", manifest)
    # An arm's winner and an open comparison add runs to a sweep, which is no reason to keep it twice.
    for earlier in folder.path.glob(f"{glob.escape(place.rpartition('.')[0])}.{AN_ID}.json"):
        if (
            (study.arms or study.questions)
            and earlier != file
            and _continues(manifest, folder.read(earlier) or {})
        ):
            _discard(earlier)


def _continues(manifest: Document, earlier: Document) -> bool:
    """Whether it says all that the earlier one did."""

    def facts(one: Document) -> list[Any]:
        searches = [[s.get(n) for n in ("key", "arm", "space")] for s in one.get("searches", ())]
        return [one.get("command"), one.get("edition"), digest(searches)]

    run_ids = {point["run_id"] for point in manifest["points"]}
    return facts(manifest) == facts(earlier) and all(
        p["run_id"] in run_ids for p in earlier["points"]
    )


def _discard(manifest: Path) -> None:
    """With its copy of the sweep, as far as nobody has edited that."""
    manifest.unlink()
    copy = Written(manifest.with_suffix(""))
    copy.delete(list(copy.checksums))
    if not copy.checksums:
        copy.listing.unlink()
    for place in sorted([copy.place, *copy.place.rglob("*")], reverse=True):
        with suppress(OSError):
            place.rmdir()


def content_of(plan: "Plan", sweep: Sweep) -> Document:
    @cache
    def series(*given: tuple[str, Any]) -> str:
        """Runs that differ only in their seed are a series, named after its seed 0."""
        return plan.point(dict(given)).job.id

    def grid_entry(point: Point) -> Document:
        name = series(*(point.given | {"seed": 0}).items())
        keys = {m: key_of(find(Metric, m), point.job, point.job.given) for m in plan.metrics}
        measures = {metric: key["settings"] for metric, key in keys.items() if key["settings"]}
        entry = {"run_id": point.job.id, "series": name, **_describe(point, sweep)}
        return entry | ({"measures": measures} if measures else {})

    def search_entry(search: PointSearch) -> Document:
        arm, names = search.point.arm, search.point.of_arm
        awaiting = () if search.name in plan.winners else search.followers
        optional = {
            "awaiting": [_describe(plan.point(given, arm, names), sweep) for given in awaiting],
            "seeds": search.seeds[1:] and search.seeds,
            "lower_is_better": search.lower_is_better,
            "winner": plan.winners.get(search.name),
            "without_winner": bool(awaiting) and search.name in plan.without_winner,
            "to_follow": len(awaiting),
        }
        return {
            **{name: getattr(search, name) for name in ("key", "objective", "trials", "space")},
            **{name: value for name, value in optional.items() if value},
            **({} if search.prunes else {"prunes": False}),
            **_describe(search.point, sweep),
        }

    asked = plan.comparisons.get(sweep.stem, ())
    changed = sweep.overridden | ({} if sweep.is_built_in else {"own sweep": [sweep.name]})
    comparisons = [one.as_document(sweep.axes, changed) for one in asked]
    return {
        **({"comparisons": comparisons} if comparisons else {}),
        "axes": sweep.axes,
        "shows": sweep.shows,
        "points": [grid_entry(point) for point in plan.by_study.get(sweep.stem, ())],
        "searches": [search_entry(search) for search in plan.searches if sweep.search],
        **({"arms": [arm.name for arm in sweep.arms]} if sweep.arms else {}),
    }


def _describe(point: Point, sweep: Sweep) -> Document:
    names = (*PLACING, "unlabeled_type", "unlabeled_size", *sweep.axes)
    return {
        "settings": {name: point.job.given[name] for name in names},
        "departures": {n: value for n, value in point.departures.items() if n not in PLACING},
        **({"arm": point.arm, "of_arm": point.of_arm} if point.arm else {}),
    }
