"""How often `decide:` errs, and how many seeds it saves: `python benchmarks/deciding.py`."""

import itertools
from pathlib import Path

import numpy as np
from scipy import stats

from cnicgan_analysis import load_results
from cnicgan_analysis.cells import by_sweep, cells_of
from cnicgan_analysis.coordinates import arranged, others, split
from cnicgan_analysis.sequential import levels
from cnicgan_analysis.statistics import difference

RECORDS = Path(__file__).parents[1] / "docs/results"
LOOKS, PATHS, LEAST_SEEDS = (3, 6, 9, 12), 200_000, 5


def stopping(differences):
    """How often an interval excludes zero, and the mean number of seeds. No margin ends it early."""
    seeds, found = np.full(len(differences), LOOKS[-1]), np.zeros(len(differences), bool)
    for look, level in zip(LOOKS, levels(LOOKS), strict=True):
        now = ~found & (stats.ttest_1samp(differences[:, :look], 0, axis=1).pvalue < level)
        seeds[now], found = look, found | now
    return found.mean(), seeds.mean()


def fixed_seeds(effect, power):
    """The least number that has this power in one test at 5%."""
    for seeds in itertools.count(3):
        if stats.nct.sf(stats.t.ppf(0.975, seeds - 1), seeds - 1, effect * seeds**0.5) >= power:
            return seeds


def residuals(metric):
    """For each pair of methods with enough seeds, its differences less their mean."""
    found = {}
    for sweep in by_sweep(cells_of(load_results(RECORDS))).values():
        cells = arranged(sweep, "method")
        for group in split(cells, others(cells, "method")):
            for ours, theirs in itertools.combinations(group, 2):
                gaps = np.array(list(difference(ours, theirs, metric).by_seed.values()))
                if len(gaps) >= LEAST_SEEDS and gaps.std():
                    found[ours.series, theirs.series] = gaps - gaps.mean()
    return list(found.values())


if __name__ == "__main__":
    random = np.random.default_rng(1)
    noise = random.standard_normal((PATHS, LOOKS[-1]))
    print(f"normal noise: it errs in {stopping(noise)[0]:.1%}")
    for effect in (0.5, 1, 1.5, 2):
        power, seeds = stopping(noise + effect)
        fixed = fixed_seeds(effect, min(power, 1 - 1 / PATHS))
        print(f"{effect} deviations: power {power:.1%} with {seeds:.1f} seeds, fixed {fixed}")
    for metric in ("pu_accuracy", "generator_label_accuracy"):
        pairs = residuals(metric)
        error = stopping(random.choice(np.concatenate(pairs), noise.shape))[0]
        print(f"{metric}, resampled from {len(pairs)} pairs of methods: it errs in {error:.1%}")
    collapses = noise - 20 * ((random.random(noise.shape) < 0.1) - 0.1)
    print(f"one run in ten falls by 20 deviations: it errs in {stopping(collapses)[0]:.1%}")
