import pickle

import numpy as np
import pytest
import torch
from helpers import TINY, digits, records, write_sweep
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer

import cnicgan
import cnicgan_analysis
import cnicgan_sweeps
from cnicgan import InputError, PUClassifier, RunError
from cnicgan.nn.hardware import gpu_trouble, usable_device

QUICK = TINY | {"pretrain.steps": 100}


def flat_digits(names):
    """Twenty labels for each of the first digits, and −1 for all else."""
    labels = digits().train_labels
    y = np.full(len(labels), -1, object if isinstance(names[0], str) else int)
    for digit, name in enumerate(names):
        y[np.flatnonzero(labels == digit)[::6][:20]] = name
    return digits().train_images.reshape(-1, 64), y


@pytest.mark.parametrize("package", [cnicgan, cnicgan_sweeps, cnicgan_analysis])
def test_every_public_name_is_documented(package):
    assert [name for name in package.__all__ if not getattr(package, name).__doc__] == []


def test_train_gives_one_model_in_memory_and_in_a_folder(tmp_path):
    kept = cnicgan.train(TINY, out=tmp_path / "results")
    (before,) = records(tmp_path / "results").values()
    cnicgan.train(TINY).save(tmp_path / "model")
    loaded = cnicgan.load_model(tmp_path / "model")
    assert loaded.metrics == kept.metrics == cnicgan.train(TINY, out=tmp_path / "results").metrics
    assert np.array_equal(loaded.sample("other", 3), kept.sample("other", 3))
    assert list(records(tmp_path / "results").values()) == [before]


def test_train_says_why_a_run_failed():
    with pytest.raises(RunError, match="not finite"):
        cnicgan.train(TINY | {"method": "pu", "pretrain.learning_rate": 1e30})


@pytest.mark.parametrize("names", [[7, 3], ["zero", "one"]])
def test_the_estimator_works_in_a_pipeline(names):
    scale = FunctionTransformer(np.sqrt)
    pipeline = clone(make_pipeline(scale, PUClassifier(prior=0.18, settings=QUICK)))
    pipeline.fit(*flat_digits(names))
    test = digits().test_images.reshape(-1, 64)
    truth = np.array([*names, -1], object)[digits().test_labels.clip(max=2)]
    assert np.mean(pipeline.predict(test) == truth) > 0.85
    chances = pickle.loads(pickle.dumps(pipeline)).predict_proba(test)
    assert pipeline.classes_.tolist() == [-1, *sorted(names)]
    assert np.array_equal(pipeline.classes_[chances.argmax(1)], pipeline.predict(test))
    images, labels = pipeline[-1].sample(5, label=names[0])
    assert images.shape == (5, 64) and 0 <= images.min() < images.max() <= 16
    assert labels.tolist() == [names[0]] * 5


def test_the_estimator_refuses_with_the_cause():
    X, y = flat_digits([0, 1])
    with pytest.raises(NotFittedError):
        PUClassifier().predict(X)
    for arguments, cause in [
        ((X, y), "too few to estimate"),
        ((X, y.clip(0)), "needs both"),
        ((X[:, :50], y), "image_shape"),
    ]:
        with pytest.raises(InputError, match=cause):
            PUClassifier().fit(*arguments)


def test_a_bad_sweep_is_refused_before_anything_starts(tmp_path):
    with pytest.raises(InputError, match="Did you mean 'cni-cgan'"):
        cnicgan_sweeps.run_sweep("demo", tmp_path / "results", settings={"method": "cnigan"})
    assert not (tmp_path / "results").exists()


@pytest.mark.slow
def test_a_sweep_from_python_gives_a_data_frame(tmp_path):
    sweep = write_sweep(tmp_path / "own.yaml", {"method": "pu"})
    folder = cnicgan_sweeps.run_sweep(sweep, tmp_path / "results", settings={"seed": [0, 1]})
    assert cnicgan_analysis.load_results(folder)["status"].tolist() == ["done", "done"]


def test_training_leaves_the_callers_torch_as_it_was():
    torch.set_num_threads(2)
    state = torch.get_rng_state()
    cnicgan.train(TINY)
    assert torch.get_num_threads() == 2 and torch.equal(torch.get_rng_state(), state)
    torch.set_num_threads(1)


@pytest.mark.skipif(torch.cuda.is_available(), reason="needs a machine where CUDA fails")
def test_a_gpu_that_cannot_run_a_kernel_gives_way_to_the_cpu(monkeypatch):
    monkeypatch.setattr("cnicgan.nn.hardware.gpu_trouble", gpu_trouble.__wrapped__)
    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    monkeypatch.setattr(torch.cuda, "device_count", lambda: 1)
    with pytest.warns(UserWarning, match="The CPU takes its place"):
        assert usable_device("auto") == "cpu"
    with pytest.raises(InputError, match="cuda cannot be used"):
        cnicgan.train(TINY, device="cuda")
