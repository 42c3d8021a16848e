import shutil

import numpy as np
import pytest
from helpers import digits, job_for, new_task
from hypothesis import given
from hypothesis import strategies as st

from cnicgan.data.catalog import CATALOG, describe_built_in
from cnicgan.data.loading import load_built_in
from cnicgan.data.split import relabelling, split
from cnicgan.errors import InputError
from cnicgan.planning.settings import as_config

seeds = st.integers(0, 2**40)
classes = st.lists(st.integers(0, 9), min_size=1, max_size=6, unique=True)
types = st.sampled_from(["all", "type1", "type2"])
sizes = st.integers(40, 240)


def draw(**settings):
    config = as_config(job_for(**settings).settings)
    labels = relabelling(config, 10)[digits().train_labels]
    return *split(digits().train_images, labels, config), labels


@given(seeds, classes, st.integers(6, 120))
def test_p_has_its_size_and_every_class(seed, classes, count):
    data, _, labels = draw(seed=seed, positive_classes=classes, positive_count=count)
    assert len(set(data.positives)) == len(data.positives) == count
    assert set(data.positive_labels) == set(range(len(classes)))
    assert np.array_equal(labels[data.positives], data.positive_labels)


@given(seeds, classes, types, sizes)
def test_u_has_its_size_shares_and_prior(seed, classes, kind, size):
    data, _, labels = draw(
        seed=seed, positive_classes=classes, unlabeled_type=kind, unlabeled_size=size
    )
    k = len(classes)
    counts = np.bincount(labels[data.unlabeled], minlength=k + 1)
    assert len(set(data.unlabeled)) == len(data.unlabeled) == size
    assert data.prior == pytest.approx(1 - counts[k] / size)
    shares = {"type1": [1 / (k + 1)] * (k + 1), "type2": [1 / (2 * k)] * k + [1 / 2]}
    if kind != "all":
        assert np.abs(counts - size * np.array(shares[kind])).max() <= max(1, k / 4)


@given(seeds, types, sizes, sizes)
def test_p_ignores_u_and_smaller_u_nests_in_larger(seed, kind, one, other):
    small, large = (
        draw(seed=seed, unlabeled_type=kind, unlabeled_size=size)[0]
        for size in sorted((one, other))
    )
    assert set(small.unlabeled) <= set(large.unlabeled)
    assert np.array_equal(small.positives, draw(seed=seed)[0].positives)


@given(seeds, st.floats(0.05, 0.5))
def test_held_out_images_are_in_neither_p_nor_u(seed, share):
    data, held, _ = draw(seed=seed, holdout=share, positive_count=100)
    assert not set(held.everything) & {*data.positives, *data.unlabeled}
    assert len(held.positives) == 100 - len(data.positives) == round(100 * share)
    assert set(held.positives) | set(held.unlabeled) <= set(held.everything)
    assert len(held.unlabeled) / 1297 == pytest.approx(share, abs=0.06)


@given(seeds, st.lists(st.integers(0, 4), min_size=2, max_size=2), st.integers(1, 4))
def test_u_takes_any_class_shares(seed, positives, negatives):
    weights = np.array([1, *positives, negatives])
    data, _, labels = draw(
        seed=seed, positive_classes=[0, 1, 2], unlabeled_shares=weights.tolist(), unlabeled_size=120
    )
    counts = np.bincount(labels[data.unlabeled], minlength=4)
    assert counts == pytest.approx(120 * weights / weights.sum(), abs=1.01)


def test_a_wrong_prior_reaches_the_learner_and_leaves_the_sets_alone():
    told, true = (new_task(job_for(**given).needs[1]).data for given in ({"prior": "30%"}, {}))
    assert (told.prior, round(true.prior, 2)) == (0.3, 0.5)
    assert np.array_equal(told.unlabeled, true.unlabeled)


def test_seeds_draw_different_sets():
    assert set(draw(seed=0)[0].positives) != set(draw(seed=1)[0].positives)


def test_sizes_on_mnist():
    settings = job_for(dataset="mnist", unlabeled_type="type1").settings
    assert (settings["positive_count"], settings["unlabeled_size"]) == (120, 35_052)


def test_cifar_vehicles_are_one_class():
    config = as_config(job_for(dataset="cifar10").settings)
    assert relabelling(config, 10).tolist() == [0, 0, 1, 1, 1, 1, 1, 1, 0, 0]


def test_digits_match_the_catalog():
    assert digits().checksum() == CATALOG["digits"].fingerprint
    assert tuple(np.bincount(digits().train_labels)) == CATALOG["digits"].class_counts
    assert np.bincount(digits().test_labels).tolist() == [50] * 10


@pytest.mark.parametrize(
    "name", ["mnist", "fashion-mnist", pytest.param("cifar10", marks=pytest.mark.slow)]
)
def test_real_data_match_their_description(name, data_dir):
    info = describe_built_in(name, data_dir)
    dataset = load_built_in(info, data_dir)
    assert tuple(np.bincount(dataset.train_labels)) == info.class_counts
    assert dataset.test_images.shape == (
        (10_000, 32, 32, 3) if name == "cifar10" else (10_000, 28, 28, 1)
    )
    assert dataset.train_images.dtype == np.uint8


def test_altered_mnist_is_refused(data_dir, tmp_path):
    shutil.copytree(data_dir / "MNIST", tmp_path / "MNIST")
    file = tmp_path / "MNIST/raw/t10k-images-idx3-ubyte"
    file.write_bytes(file.read_bytes()[:-1] + b"\x07")
    with pytest.raises(InputError, match="does not hold the official mnist"):
        load_built_in(CATALOG["mnist"], tmp_path)


def test_a_jpeg_copy_is_marked_and_named_by_its_content(tmp_path):
    from PIL import Image

    for part in ("train", "test"):
        for name in CATALOG["cifar10"].class_names:
            (tmp_path / "cifar10" / part / name).mkdir(parents=True)
            Image.new("RGB", (32, 32), "red").save(tmp_path / "cifar10" / part / name / "0.jpg")
    first = describe_built_in("cifar10", tmp_path)
    Image.new("RGB", (32, 32), "blue").save(tmp_path / "cifar10/test/cat/0.jpg")
    second = describe_built_in("cifar10", tmp_path)
    assert (first.encoding, first.class_counts) == ("jpeg", (1,) * 10)
    assert len({first.fingerprint, second.fingerprint, CATALOG["cifar10"].fingerprint}) == 3
    assert load_built_in(second, tmp_path).test_images[3, 0, 0].argmax() == 2
