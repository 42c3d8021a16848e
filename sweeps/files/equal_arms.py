"""Two arms that are the same would fill two rows of a table with one result."""

import itertools
from collections.abc import Mapping, Sequence

from cnicgan.config import Settings
from cnicgan.errors import InputError
from cnicgan.parts.contracts import Metric
from cnicgan.parts.registry import find
from cnicgan.planning.jobs import digest
from cnicgan.planning.measuring import key_of

from .arms import Arm
from .points import Point, PointSearch

Outcome = Point | PointSearch
"""What an arm comes to at one point of the grid."""


def refuse_equal_arms(
    arms: Sequence[Arm], outcomes: Mapping[str, Sequence[Outcome]], metrics: Sequence[str]
) -> None:
    identities = {
        name: [identity_of(outcome, metrics) for outcome in found]
        for name, found in outcomes.items()
    }
    for one, other in itertools.combinations(arms if identities else (), 2):
        if identities[one.name] != identities[other.name]:
            continue
        pairs = zip(outcomes[one.name], outcomes[other.name], strict=True)
        idle = {name for a, b in pairs for name, _ in _given(a).items() ^ _given(b).items()}
        idle |= one.space.keys() ^ other.space.keys()
        causes = [f"--set has replaced {name}" for name in sorted({*one.replaced, *other.replaced})]
        causes += [
            f"their runs do not read {name}, or have that value anyway" for name in sorted(idle)
        ]
        raise InputError(
            f"arms: {one.name} and {other.name} come to the same runs: "
            f"{'; '.join(causes) or 'they have the same settings'}. Make them differ, or remove one."
        )


def identity_of(outcome: Outcome, metrics: Sequence[str]) -> str:
    """Equal where the results must be. Those of one run can differ in how a metric measures it."""
    if isinstance(outcome, PointSearch):
        space = {
            n: sorted(d, key=str) if isinstance(d, list) else d for n, d in outcome.space.items()
        }
        return digest([outcome.key_of_any_range, space])
    job = outcome.job
    return digest([job.id, [key_of(find(Metric, name), job, job.given) for name in metrics]])


def _given(outcome: Outcome) -> Settings:
    return (outcome.point if isinstance(outcome, PointSearch) else outcome).given
