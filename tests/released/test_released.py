"""What earlier releases computed and stored. `make.py` wrote the folders beside this file.

If one of these fails, undo the change. Raise a revision only to correct a wrong result.
"""

import json
import pickle
import runpy
import shutil
from pathlib import Path

import numpy as np
import pytest
from helpers import TINY, as_options, records, resumed_from
from sklearn.datasets import load_digits

import cnicgan
from cnicgan.config import AS_BEFORE
from cnicgan.planning.jobs import run_job
from cnicgan.planning.records import dataset_of
from cnicgan.planning.resolve import Resolver
from cnicgan.planning.settings import fields, parse
from cnicgan.storage.folder import ResultsFolder
from cnicgan_analysis import load_results

HERE = Path(__file__).parent
RELEASES = sorted(HERE.glob("format-*"))
CURVES = json.loads((RELEASES[0] / "expected.json").read_text())["curves"]
COMMITTED = ResultsFolder(HERE.parent.parent / "docs/results")
X = load_digits().data[:3]


@pytest.fixture(params=RELEASES, ids=lambda place: place.name)
def stored(request):
    return request.param


@pytest.fixture
def expected(stored):
    return json.loads((stored / "expected.json").read_text())


def job_of(record, settings):
    return run_job(Resolver(lambda _: dataset_of(record))(parse(settings)))


def test_every_committed_record_keeps_its_id_and_that_of_its_shared_work():
    committed = COMMITTED.records()
    assert len(committed) > 400
    known = fields().keys() - {"positive_rate", "negative_share"}  # Those two are derived.
    for run_id, record in committed.items():
        stored = AS_BEFORE | record["settings"]
        given = {name: v for name, v in stored.items() if name in known and v is not None}
        job = job_of(record, given)
        assert job.id == run_id
        assert {need.id for need in job.needs} <= record["shared_cpu_seconds"].keys()


def test_the_recipes_still_give_the_committed_runs():
    committed, placing = (
        COMMITTED.records(),
        ("dataset", "method", "recipe", "positive_rate", "seed"),
    )
    for point in (p for manifest in COMMITTED.read_all("sweeps") for p in manifest["points"]):
        if record := committed.get(point["run_id"]):
            given = {name: point["settings"][name] for name in placing} | point["departures"]
            assert job_of(record, given).id == point["run_id"]


@pytest.mark.parametrize("pinned", CURVES)
def test_each_method_and_each_kind_of_job_computes_what_it_did(pinned):
    """Processors differ in the last digits."""
    found = runpy.run_path(str(HERE / "make.py"))["losses"](pinned["settings"])
    assert found["curve"] == pytest.approx(pinned["curve"], abs=2e-3, rel=1e-3)
    assert found["sizes"] == pytest.approx(pinned["sizes"], rel=1e-3)
    assert found["prior"] == pytest.approx(pinned["prior"], abs=0.02)


def test_a_results_folder_opens_and_its_checkpoint_resumes(cli, tmp_path, stored, expected):
    folder = shutil.copytree(stored / "results", tmp_path / "results")
    assert sorted(load_results(folder)["status"]) == ["done", "missing"]
    (finished,) = records(folder).values()
    assert "1 runs done, 0 to do" in cli("train", *as_options(expected["finished"]))[1]
    assert cli("train", *as_options(expected["interrupted"]))[0] == 0
    (resumed,) = (record for record in records(folder).values() if record != finished)
    assert resumed_from(resumed)[0] > 0
    curve = [value for point in resumed["curves"] for n, value in point.items() if "loss" in n]
    assert curve == pytest.approx(expected["resumed"], abs=5e-3)
    assert cli("report", "results")[0] == 0


def test_a_model_gives_the_same_probabilities_and_samples(stored, expected):
    model = cnicgan.load_model(stored / "model")
    images = (X.reshape(-1, 8, 8) * 15).astype(np.uint8)
    np.testing.assert_allclose(model.predict_proba(images), expected["model"], atol=1e-4)
    np.testing.assert_allclose(model.sample("one").flatten(), expected["sample"], atol=1)


def test_a_pickled_estimator_predicts_and_samples(stored, expected):
    estimator = pickle.loads((stored / "estimator.pickle").read_bytes())
    np.testing.assert_allclose(estimator.predict_proba(X), expected["estimator"], atol=1e-4)
    assert estimator.sample(2)[0].shape == (2, 64)
    assert estimator.get_params()["prior"] == estimator.prior_ == 0.2


def test_a_method_with_a_fixed_matrix_trains(tmp_path):
    given = TINY | {"method": "smoothed", "smoothing.amount": 0.3}
    cnicgan.train(given, out=(out := tmp_path / "results"), plugins=[HERE / "smoothing.py"])
    (record,) = records(out).values()
    assert record["confusion"][0][:2] == pytest.approx([0.75, 0.05])
