import numpy as np
import pytest
from sklearn.metrics import roc_auc_score

from cnicgan.evaluation import metrics


@pytest.mark.parametrize("classes", [1, 2, 5, 10])
def test_inception_score_of_sure_and_even_classes_is_their_number(classes):
    probabilities = np.eye(10)[np.arange(1000) % classes]
    assert metrics.inception_score(probabilities) == pytest.approx((classes, 0))


def test_inception_score_of_a_scorer_that_cannot_tell_is_one():
    assert metrics.inception_score(np.tile([0.2, 0.3, 0.5], (100, 1)))[0] == pytest.approx(1)


def test_inception_score_of_a_binary_channel():
    probabilities = np.tile([[0.9, 0.1], [0.1, 0.9]], (50, 1))
    assert metrics.inception_score(probabilities)[0] == pytest.approx(2 * 0.9**0.9 * 0.1**0.1)


def test_inception_score_deviation_is_over_splits():
    one_class, two_classes = np.eye(2)[[0, 0]], np.eye(2)
    assert metrics.inception_score(np.vstack([one_class, two_classes]), 2) == pytest.approx(
        (1.5, 0.5)
    )


def test_label_accuracy_weighs_classes_alike():
    assert metrics.label_accuracy(np.array([0, 0, 0, 1]), np.array([0, 0, 0, 0])) == 0.5


def test_confusion_rows_are_true_classes():
    matrix = metrics.confusion_matrix(np.array([0, 0, 1]), np.array([0, 2, 1]), 3)
    assert matrix.tolist() == [[0.5, 0, 0.5], [0, 1, 0], [0, 0, 0]]


def test_proxy_accuracy_is_the_accuracy_when_p_is_all_positives_of_u():
    random = np.random.default_rng(0)
    true = random.integers(4, size=500)
    predicted = np.where(random.random(500) < 0.7, true, random.integers(4, size=500))
    positive = true != 3
    proxy = metrics.proxy_accuracy(
        predicted[positive], true[positive], predicted, positive.mean(), 3
    )
    assert proxy == pytest.approx(np.mean(predicted == true))


def test_proxy_auc_is_the_auc_of_p_against_u():
    on_p, on_u = np.random.default_rng(0).integers([[2], [0]], 9, (2, 50))
    expected = roc_auc_score([1] * 50 + [0] * 50, [*on_p, *on_u])
    assert metrics.proxy_auc(on_p, on_u) == pytest.approx(expected)
