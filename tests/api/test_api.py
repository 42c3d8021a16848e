import pickle
import shutil
import warnings

import numpy as np
import pytest
import torch
from helpers import TINY, digits, records, write_sweep
from sklearn.base import clone
from sklearn.datasets import make_blobs
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import (
    GridSearchCV,
    StratifiedKFold,
    cross_val_predict,
    cross_val_score,
)
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer
from sklearn.utils.estimator_checks import check_estimator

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
        ((X.reshape(-1, 2, 32), y), "image_shape"),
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


def test_a_grid_search_on_partly_labelled_images_prefers_the_model_that_has_learned():
    X, y = flat_digits([0, 1, 2])
    grid = {"settings__pretrain__steps": [2, 100]}
    folds = StratifiedKFold(2, shuffle=True, random_state=0)
    search = GridSearchCV(PUClassifier(0.27, {"method": "pu"}), grid, cv=folds).fit(X, y)
    assert search.best_estimator_.settings == {"method": "pu", "pretrain.steps": 100}
    test, labels = digits().test_images.reshape(-1, 64), digits().test_labels
    truth = np.where(labels < 3, labels, -1)
    assert search.score(test, truth) == np.mean(search.predict(test) == truth) > 0.85


@pytest.mark.parametrize(
    ("marker", "name"), [(0, 1), (-1, "zero"), ("unknown", "a"), ("?", "zero")]
)
def test_any_marker_and_names_go_through_cross_validation(marker, name):
    X, y = flat_digits([0])
    y, truth = (
        np.array([name if is_zero else marker for is_zero in z])
        for z in (y == 0, digits().train_labels == 0)
    )
    estimator = PUClassifier(image_shape="features", unlabeled=marker)
    assert min(cross_val_score(estimator, X, y, cv=2)) > 3  # Guessing scores 1 at most.
    assert np.mean(cross_val_predict(estimator, X, y, cv=2).astype(y.dtype) == truth) > 0.9
    assert estimator.fit(X, y).score(X, truth) > 0.9
    assert estimator.classes_.tolist() == (
        [marker, name] if marker == -1 else sorted([marker, name])
    )


def test_scikit_learns_own_checks_pass():
    # They take the marker for a class like any other, and have data sets without it.
    unsuited = ["check_classifiers_train", "check_classifiers_classes"]
    check_estimator(
        PUClassifier(unlabeled=1),
        expected_failed_checks=dict.fromkeys(unsuited, "PU"),
        on_skip=None,
    )


def test_one_hot_pixel_changes_little_and_another_scale_is_noticed():
    X, y = flat_digits([0, 1])
    X = X.astype(float)
    X[500, 3] = 65535
    estimator = PUClassifier(0.18, QUICK | {"method": "pu"}).fit(X, y)
    test, labels = digits().test_images.reshape(-1, 64), digits().test_labels
    with warnings.catch_warnings(action="error"):
        assert estimator.score(test, np.where(labels < 2, labels, -1)) > 0.85
    for other_scale in (test / 16, test * 16.0, test - 200.0):
        with pytest.warns(UserWarning, match="scale them as you did"):
            estimator.predict(other_scale)


def test_a_table_of_sixteen_columns_is_no_image():
    X, truth = make_blobs(600, 16, centers=4, cluster_std=3, random_state=0)
    y = np.where((truth == 0) & (np.arange(600) < 120), 0, -1)
    estimator = pickle.loads(pickle.dumps(PUClassifier().fit(X * np.geomspace(1, 1e4, 16), y)))
    assert estimator.score(X * np.geomspace(1, 1e4, 16), np.where(truth == 0, 0, -1)) > 0.95
    with pytest.raises(InputError, match="rows of features"):
        estimator.sample()
    with pytest.raises(InputError, match="cannot use steps"):
        PUClassifier(settings={"steps": 5}).fit(X, y)


def test_the_estimator_takes_an_encoder(encoder_folder):
    settings = {"encoder_size": 32, "steps": 5}
    estimator = PUClassifier(settings=settings, encoder=str(encoder_folder)).fit(*flat_digits([0]))
    shutil.rmtree(encoder_folder)
    estimator = pickle.loads(pickle.dumps(estimator))
    test, labels = digits().test_images.reshape(-1, 64), digits().test_labels
    assert estimator.score(test, np.where(labels == 0, 0, -1)) > 0.92  # -1 for all scores 0.9.
    assert estimator.sample(3)[0].shape == (3, 64)
