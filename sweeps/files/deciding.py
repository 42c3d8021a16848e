"""The `decide:` section: its questions, and the comparisons that they come to on a grid."""

import itertools
import math
from collections import defaultdict
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from cnicgan.claims import COMPARISONS
from cnicgan.columns import NUMBERS, RECALL
from cnicgan.config import Settings
from cnicgan.errors import InputError, blame, choose
from cnicgan.names import names_of_classes
from cnicgan.parts.contracts import Metric
from cnicgan.parts.registry import is_built_in, of_kind
from cnicgan.planning.settings import PROBLEM, is_among, parse_value
from cnicgan.reading import as_values
from cnicgan.storage.formats import Document

from .points import Point

KEYS = (
    *("by", "baseline", "metric", "margin", "ask"),
    *("where", "pool", "contrast", "max_seeds", "claim"),
)
ASKS, SLOPE = ("which", "gain", "small"), "slope"
SEEDS_IN_A_LOOK, USUAL_MAX_SEEDS, MOST_SEEDS = 3, 12, 100
ROUNDING = 1e-9


@dataclass(frozen=True)
class Question:
    metric: str
    margin: float
    ask: str
    max_seeds: int
    by: str = ""
    baseline: Any = None
    where: dict[str, list[Any]] = field(default_factory=dict)
    pool: list[str] = field(default_factory=list)
    contrast: dict[str, Any] = field(default_factory=dict)
    """For one axis: pairs of a value and its weight, or `slope`."""
    claim: str = ""

    @property
    def axes(self) -> set[str]:
        return {self.by, *self.where, *self.pool, *self.contrast} - {"", "arm"}


@dataclass(frozen=True, eq=False)
class Place:
    """A cell of the grid."""

    point: Point
    """One of its runs. That of an arm without a winner has the settings that are not searched."""
    seeds: tuple[int, ...]
    identity: str
    """Cells of one arm that share it have the same results."""

    def given(self, axis: str) -> Any:
        return self.point.arm if axis == "arm" else self.point.given.get(axis)


@dataclass(frozen=True)
class Comparison:
    title: str
    question: Question
    terms: list[tuple[float, Place]]
    seeds: tuple[int, ...]
    """All that it may take, in order."""
    looks: tuple[int, ...]
    """How many of them it has at each look."""

    def as_document(self, axes: Sequence[str], changed: Document) -> Document:
        """`changed` is what sets the sweep apart from the built-in study of its claim."""
        claim = self.question.claim
        terms = [
            [weight, point.arm, {name: point.job.given[name] for name in axes if name != "seed"}]
            for weight, point in ((weight, place.point) for weight, place in self.terms)
        ]
        asked = {name: getattr(self.question, name) for name in ("metric", "margin", "ask")}
        return {
            "title": self.title,
            **asked,
            "seeds": self.seeds,
            "looks": self.looks,
            "terms": terms,
        } | ({"claim": claim, "changed": changed} if claim else {})


def parse_questions(
    section: Any, near: Path, axes: Sequence[str], arms: Sequence[str]
) -> list[Question]:
    questions = []
    for number, entry in enumerate(section if isinstance(section, list) else [section], 1):
        with blame(f"entry {number}"):
            if not isinstance(entry, Mapping):
                raise InputError("write it as `{by: method, baseline: pu, margin: 1%}`.")
            given = {choose(key, KEYS, "key"): value for key, value in entry.items()}
            questions.append(_question(given, near, axes, arms))
    return questions


def comparisons_of(
    question: Question, places: Sequence[Place], axes: Sequence[str], reserved: Collection[int]
) -> Iterator[Comparison | str]:
    """One for each value of `by`, at each combination of the other axes.

    Where the grid cannot answer one, a complaint stands in its place. `reserved` are the seeds
    that have tuned the arms.
    """
    for axis, values in question.where.items():
        for value in set(values) - {place.given(axis) for place in places}:
            yield f"where: the grid has no {axis}={_shown(axis, value)}."
    by, inside = question.by, [question.by, *question.pool, *question.contrast]
    places = [place for place in places if _is_asked(question, place)]
    apart = [axis for axis in axes if axis not in (*inside, "seed")]
    baselines = [place for place in places if by and place.given(by) == question.baseline]
    for key, group in _grouped(
        [place for place in places if place not in baselines], apart
    ).items():
        at = {axis: value for axis, value in zip(apart, key, strict=True) if value is not None}
        fitting = [b for b in baselines if all(_fits(b, group[0], axis) for axis in apart)]
        most = max((sum(b.given(a) is not None for a in at) for b in fitting), default=0)
        fitting = [b for b in fitting if sum(b.given(a) is not None for a in at) == most]
        for value in dict.fromkeys(place.given(by) for place in group):
            title = ", ".join(
                [*_words(question, value), *(f"{n}={_shown(n, v)}" for n, v in at.items())]
            )
            terms = _terms(question, [*group, *fitting], value)
            if complaint := _complaint(question, terms):
                yield f"{complaint} for {title}. `where` can leave that out."
            else:
                yield Comparison(title, question, terms, *_seeds(question, terms, reserved))


def _complaint(question: Question, terms: Sequence[tuple[float, Place]]) -> str:
    """Why these cells cannot answer the question, if so."""
    if not terms:
        return "the grid has no cells, or not all,"
    weights: dict[tuple, float] = defaultdict(float)
    for weight, place in terms:
        weights[place.point.arm, place.identity] += weight
    if all(abs(weight) < ROUNDING for weight in weights.values()):
        return "runs would be compared with themselves"
    if question.metric.startswith(RECALL):
        for job in (place.point.job for _, place in terms):
            names = names_of_classes(job.settings, job.dataset.class_names)
            if question.metric.removeprefix(RECALL) not in names:
                return f"{question.metric} names none of the classes ({', '.join(names)})"
    return ""


def _question(given: Document, near: Path, axes: Sequence[str], arms: Sequence[str]) -> Question:
    known = [*["arm"] * bool(arms), *(axis for axis in axes if axis != "seed")]

    def axis(name: Any) -> str:
        return choose(name, known, "axis")

    def value(name: str, typed: Any) -> Any:
        return choose(str(typed), arms, "arm") if name == "arm" else parse_value(name, typed, near)

    if ("by" in given) != ("baseline" in given) or not given.keys() & {"by", "contrast"}:
        raise InputError("it needs `by` and `baseline`, or a `contrast`, or both.")
    by = axis(given["by"]) if "by" in given else ""
    with blame("where"):
        if not isinstance(where := given.get("where") or {}, Mapping):
            raise InputError("write it as `{positive_rate: [0.2%, 1%]}`.")
        where = {axis(n): [value(axis(n), v) for v in _listed(typed)] for n, typed in where.items()}
    with blame("pool"):
        pool = list(map(axis, _listed(given.get("pool") or [])))
    with blame("contrast"):
        contrast = _contrast(given["contrast"], axis, value) if "contrast" in given else {}
    for weights in (weights for weights in contrast.values() if not by and weights != SLOPE):
        if abs(sum(weight for _, weight in weights)) > ROUNDING:
            raise InputError("contrast: without `by`, its weights must sum to 0.")
    if len(named := [by, *pool, *contrast]) > len(set(named)):
        raise InputError("`by`, `pool` and `contrast` each take other axes.")
    max_seeds = as_values(given.get("max_seeds", USUAL_MAX_SEEDS))
    if type(max_seeds) is not int or not SEEDS_IN_A_LOOK <= max_seeds <= MOST_SEEDS:
        raise InputError(f"max_seeds: give a whole number from {SEEDS_IN_A_LOOK} to {MOST_SEEDS}.")
    metric = _metric(given.get("metric", "pu_accuracy"))
    margin, ask = (
        _margin(given.get("margin"), metric),
        choose(given.get("ask", ASKS[0]), ASKS, "ask"),
    )
    baseline = value(by, given["baseline"]) if by else None
    claim = choose(str(given["claim"]), COMPARISONS, "claim") if given.get("claim") else ""
    return Question(metric, margin, ask, max_seeds, by, baseline, where, pool, contrast, claim)


def _contrast(
    section: Any, axis: Callable[[Any], str], value: Callable[[str, Any], Any]
) -> dict[str, Any]:
    if isinstance(section, Mapping) and len(section) == 1:
        ((name, weights),) = as_values(dict(section)).items()
        if weights == SLOPE:
            return {axis(name): SLOPE}
        pairs = list(weights.items()) if isinstance(weights, Mapping) else weights
        with suppress(TypeError, LookupError, OverflowError):
            if any(pair[-1] for pair in pairs or ()) and all(
                len(pair) == 2 and math.isfinite(pair[1]) for pair in pairs
            ):
                return {axis(name): [(value(axis(name), v), weight) for v, weight in pairs]}
    raise InputError(
        "write it as `{positive_rate: {0.2%: 1, 10%: -1}}` or `{unlabeled_size: slope}`."
    )


def _metric(typed: Any) -> str:
    """A plugin's column is known beforehand only if it declares a direction."""
    added = [metric for metric in of_kind(Metric).values() if not is_built_in(metric)]
    declared = (name for one in added for name in (*one.higher_is_better, *one.lower_is_better))
    if isinstance(typed, str) and typed.startswith(RECALL):
        return typed
    return choose(typed, [*NUMBERS, *declared], "metric")


def _margin(typed: Any, metric: str) -> float:
    text, margin = str(typed).strip(), math.nan
    with suppress(ValueError):
        margin = float(text.removesuffix("%")) / 100 ** text.endswith("%")
    is_share = metric.startswith(RECALL) or (metric in NUMBERS and NUMBERS[metric].is_share)
    if not 0 < margin < (1 if is_share else math.inf):
        example = "1% or 0.01" if is_share else "0.1"
        raise InputError(
            f"margin: give the least difference in {metric} that matters, such as {example}."
        )
    return margin


def _listed(given: Any) -> list[Any]:
    return given if isinstance(given, list) else [given]


def _is_asked(question: Question, place: Place) -> bool:
    """The baseline stays, whichever values `where` keeps. A method without the metric does not."""
    assert place.point.job.resolved
    method, column = place.point.job.resolved.method, NUMBERS.get(question.metric)
    if column and column.is_share and not column.judged_by and not method.has_classifier:
        return False
    if column and column.judged_by and not method.has_gan:
        return False
    return all(
        place.given(axis) in values or (axis, place.given(axis)) == (question.by, question.baseline)
        for axis, values in question.where.items()
    )


def _fits(baseline: Place, other: Place, axis: str) -> bool:
    """A line of the grid that lacks an axis is the baseline for each value, on the same problem."""
    if baseline.given(axis) is not None:
        return baseline.given(axis) == other.given(axis)
    is_of_problem = is_among(axis, PROBLEM) and axis in baseline.point.job.settings
    return not is_of_problem or baseline.point.job.given[axis] == other.point.job.given[axis]


def _grouped(places: Sequence[Place], axes: Sequence[str]) -> dict[tuple, list[Place]]:
    groups = defaultdict(list)
    for place in places:
        groups[tuple(map(place.given, axes))].append(place)
    return groups


def _terms(question: Question, group: Sequence[Place], value: Any) -> list[tuple[float, Place]]:
    """Each cell's weight in a seed's difference. Nothing if the grid lacks one of the cells."""
    sides = [(1, value), (-1, question.baseline)] if question.by else [(1, None)]
    compared = [place for place in group if place.given(question.by) in (side for _, side in sides)]
    pools, terms = _grouped(compared, question.pool), []
    for pooled, (sign, side) in itertools.product(pools.values(), sides):
        along = _weights(question, [p for p in pooled if p.given(question.by) == side])
        if not along:
            return []
        terms += [(sign * weight / len(pools), place) for weight, place in along]
    return terms


def _weights(question: Question, line: Sequence[Place]) -> list[tuple[float, Place]]:
    """Along the axis of the contrast."""
    if any(tied[1:] for tied in _grouped(line, list(question.contrast)).values()):
        raise InputError(
            "several lines of the grid fit equally well as the baseline. Give each the axes of "
            "the cells that it is for."
        )
    if not question.contrast:
        return [(1, place) for place in line]
    ((axis, weights),) = question.contrast.items()
    if weights != SLOPE:
        by_value = {place.given(axis): place for place in line}
        is_whole = all(value in by_value for value, _ in weights)
        return [(weight, by_value[value]) for value, weight in weights] if is_whole else []
    values: list[Any] = [place.point.job.given.get(axis) for place in line]
    if not all(type(value) in (int, float) and value > 0 for value in values):
        raise InputError(f"contrast: a slope takes numbers above 0, and {axis} has others.")
    if len(set(values)) < 2:
        return []
    decades = [math.log10(value) for value in values]
    centred = [decade - sum(decades) / len(decades) for decade in decades]
    spread = sum(decade**2 for decade in centred)
    return [(decade / spread, place) for decade, place in zip(centred, line, strict=True)]


def _seeds(
    question: Question, terms: Sequence[tuple[float, Place]], reserved: Collection[int]
) -> tuple[tuple[int, ...], tuple[int, ...]]:
    """The first look has all of the grid's seeds."""
    on_grid = sorted({seed for _, place in terms for seed in place.seeds})
    most = max(question.max_seeds, len(on_grid))
    seeds = (*on_grid, *range(on_grid[-1] + 1, on_grid[-1] + 1 + most - len(on_grid)))
    for seed in set(seeds).intersection(reserved):
        raise InputError(
            f"it may need the seed {seed}, which tunes the arms. Give the search other `seeds`."
        )
    looks = range(max(SEEDS_IN_A_LOOK, len(on_grid)), most, SEEDS_IN_A_LOOK)
    return seeds, (*looks, most)


def _words(question: Question, value: Any) -> list[str]:
    by, words = question.by, []
    if by:
        name = "" if by in ("arm", "method") else f"{by} "
        words.append(f"{name}{_shown(by, value)} against {_shown(by, question.baseline)}")
    for axis, weights in question.contrast.items():
        terms = () if weights == SLOPE else (f"{w:+g} × ({_shown(axis, v)})" for v, w in weights)
        summed = " ".join(terms)
        words.append(f"along {axis}: {summed}" if summed else f"for ten times the {axis}")
    words += [f"pooled over {' and '.join(question.pool)}"] * bool(question.pool)
    for axis in (axis for axis in (*question.pool, *question.contrast) if axis in question.where):
        words.append(f"{axis} in {' and '.join(_shown(axis, v) for v in question.where[axis])}")
    return words


def _shown(axis: str, value: Any) -> str:
    is_share = (
        axis in ("positive_rate", "unlabeled_size") and isinstance(value, float) and value <= 1
    )
    return f"{100 * value:.10g}%" if is_share else "default" if value is None else str(value)


def as_entry(question: Question) -> Settings:
    """For a copy of the sweep file."""
    entry = {name: value for name, value in vars(question).items() if value}
    return entry | ({"baseline": question.baseline} if question.by else {})
