"""Random weeks of a researcher's work: every number stays true, and nothing is beyond recovery."""

import os
import signal
import tempfile
import warnings
from contextlib import suppress
from pathlib import Path

import numpy as np
from helpers import as_options, digits, records
from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, invariant, precondition, rule
from typer.testing import CliRunner

import cnicgan
from cnicgan.errors import InputError
from cnicgan_analysis import compare, load_results
from cnicgan_sweeps.cli import app

LOSS = """
from cnicgan import Objective, register
from helper import WEIGHT

@register
class Mine(Objective):
    name = "mine"
    def build(self, problem, settings):
        return lambda batch: batch.class_loss + WEIGHT * batch.unlabeled_scores.mean()
"""
METRIC = """
from cnicgan import Metric, register

@register
class First(Metric):
    name = "first"
    def measure(self, run, settings):
        return {{"first": {} + float(run.probabilities[0, 0])}}
"""
FIXED = {"method": "pu", "classifier.estimator": "mine", "dataset": "data.npz"}
FRESH = {}
"""By version of the data and of the loss, and by settings: the id, the AUC and one probability."""


class Week(RuleBasedStateMachine):
    def __init__(self):
        super().__init__()
        self.home, self.scratch = Path.cwd(), tempfile.TemporaryDirectory()
        self.handlers = {n: signal.getsignal(n) for n in (signal.SIGINT, signal.SIGTERM)}
        os.chdir(self.scratch.name)
        self.versions, self.finished, self.offsets = {}, {}, {}
        Path("loss.py").write_text(LOSS)
        for what in ("data", "loss", "metric"):
            self.edit(what, 0)

    def teardown(self):
        os.chdir(self.home)
        self.scratch.cleanup()
        for number, handler in self.handlers.items():
            signal.signal(number, handler)

    def cli(self, *words):
        outcome = CliRunner().invoke(app, words)
        assert isinstance(outcome.exception, InputError | SystemExit | None), outcome.exception
        return outcome

    @property
    def present(self):
        return records(Path("results")).keys()

    @initialize()
    def begin(self):
        self.train(2, 0)

    @rule(what=st.sampled_from(["data", "loss", "metric"]), version=st.integers(0, 1))
    def edit(self, what, version):
        self.versions[what], data = version, digits()
        if what == "data":
            chosen = slice(100 * version, 100 * version + 300)
            train = {"x_train": data.train_images[chosen], "y_train": data.train_labels[chosen]}
            np.savez("data.npz", x_test=data.test_images, y_test=data.test_labels, **train)
        elif what == "loss":
            Path("helper.py").write_text(f"WEIGHT = {1 - 9 * version}")
        else:
            Path("metric.py").write_text(METRIC.format(version))

    @rule(steps=st.sampled_from([2, 3]), seed=st.integers(0, 1))
    def train(self, steps, seed):
        given = FIXED | {"pretrain.steps": steps, "seed": seed}
        key = self.versions["data"], self.versions["loss"], steps, seed
        outcome = self.cli("train", "--plugin=loss.py", *as_options(given))
        assert outcome.exit_code == 0
        if key not in FRESH:
            model = cnicgan.train(given, plugins=["loss.py"])
            FRESH[key] = model.metrics["auc"], model.predict_proba(digits().test_images[:1])[0, 0]
        run_id = outcome.output.split("/")[-1].strip()
        assert self.finished.setdefault(run_id, key) == key
        assert list(self.finished.values()).count(key) == 1

    @rule()
    def evaluate(self):
        self.cli("evaluate", "results", "--plugin=metric.py")
        for row in load_results("results").query("status == 'done'").to_dict("records"):
            if (key := self.finished[row["run_id"]])[0] == self.versions["data"]:
                assert np.isclose(row["first"], self.versions["metric"] + FRESH[key][1], atol=1e-4)

    @rule()
    def compare(self):
        with suppress(InputError), warnings.catch_warnings(action="ignore"):
            for row in compare(load_results("results"), "pretrain.steps", 2, "auc").itertuples():
                keys = {self.finished[run_id] for run_id in self.present}
                gains = [
                    [FRESH[d, c, 3, s][0] - FRESH[d, c, 2, s][0] for s in seeds]
                    for d, c, *_ in keys
                    for seeds in ([0], [1], [0, 1])
                    if {(d, c, steps, s) for steps in (2, 3) for s in seeds} <= keys
                ]
                assert not row.seeds or any(np.isclose(row.mean, np.mean(gain)) for gain in gains)

    @precondition(lambda self: self.present)
    @rule(place=st.integers(0, 9))
    def remove(self, place):
        run_id = sorted(self.present)[place % len(self.present)]
        assert self.cli("remove", "results", run_id, "--yes").exit_code == 0
        assert run_id not in self.present

    @rule()
    def remove_unneeded(self):
        assert self.cli("remove", "results", "--unneeded", "--yes").exit_code == 0

    @rule()
    def restore(self):
        self.cli("restore", "results")

    @invariant()
    def numbers_are_fresh_and_nothing_is_lost(self):
        if not self.finished:
            return
        for row in load_results("results").query("status == 'done'").to_dict("records"):
            assert row["auc"] == FRESH[self.finished[row["run_id"]]][0]
        for run_id in self.finished:
            for name in ("record.json", "weights.safetensors"):
                assert list(Path("results").glob(f"**/runs/{run_id}/{name}"))


TestWeek = Week.TestCase
TestWeek.settings = settings(max_examples=6, stateful_step_count=16)
