"""The neighbours in U, the labels that they give, and the student that learns those."""

import re
from types import SimpleNamespace

import numpy as np
import pytest
import torch
from helpers import TINY, digits, finish, job_for, new_task, write_sweep

import cnicgan
from cnicgan import InputError
from cnicgan.config import NeighbourSettings
from cnicgan.nn.hardware import CPU
from cnicgan.nn.patch_features import stood_upright
from cnicgan.planning.finished_runs import FinishedRuns
from cnicgan.planning.jobs import stages
from cnicgan.storage.folder import ResultsFolder
from cnicgan.storage.formats import load_arrays
from cnicgan.training.neighbours import NeighbourSearch
from cnicgan.training.spreading import agreement, graph_of, sharpened, spread
from cnicgan_sweeps.scheduling.agenda import Agenda

ON = TINY | {"neighbours.count": 10, "neighbours.least_agreement": 0, "positive_rate": 0.05}
ANY_SIZE = {"neighbours.least_unlabeled": 1}
SETTINGS = NeighbourSettings(count=10)


def searched(images, **options):
    search = NeighbourSearch(SETTINGS, images, np.arange(len(images)), CPU, **options)
    for step in range(search.steps):
        search.step(step)
    return search


def stage(kind, **given):
    return [job for job in stages(job_for(**ON | given)) if job.kind == kind][-1]


def weights_of(job):
    return load_arrays(finish(new_task(job)).weights)[0]


@pytest.fixture(scope="module")
def search():
    return searched(digits().train_images)


@pytest.fixture(scope="module")
def graph(search):
    return graph_of(search.nearest.numpy(), search.distances.numpy())


def test_the_search_finds_what_all_pairs_would_give(search):
    distances = (1 - search.features @ search.features.T).fill_diagonal_(9)
    torch.testing.assert_close(search.distances, distances.topk(10, largest=False).values)
    torch.testing.assert_close(distances.gather(1, search.nearest.long()), search.distances)


def test_neighbours_mostly_share_a_class(search):
    assert agreement(search.nearest.numpy(), digits().train_labels) > 0.9


def test_a_search_among_half_of_the_images_finds_most_neighbours(search):
    found = searched(digits().train_images, candidates=len(search.nearest) // 2).nearest
    assert 0.9 < (found[:, :, None] == search.nearest[:, None]).any(2).float().mean() < 1


@pytest.mark.parametrize("shape", [(5, 8, 8, 1), (40, 64, 64, 3)])
def test_blank_copies_have_neighbours_other_than_themselves(shape):
    search = searched(np.full(shape, 200, np.uint8))
    assert not (search.nearest == torch.arange(shape[0])[:, None]).any()
    assert graph_of(search.nearest.numpy(), search.distances.numpy()).sum(1) == pytest.approx(1)


def test_a_slanted_stroke_in_a_corner_is_stood_up_in_the_middle():
    image = torch.full((1, 1, 33, 33), -1.0)
    image[0, 0, torch.arange(2, 13), torch.arange(2, 13)] = 1
    rows, columns = (stood_upright(image)[0, 0] > 0).nonzero().T
    assert (rows.tolist(), set(columns.tolist())) == (list(range(11, 22)), {16})


def test_agreement_is_corrected_for_chance():
    classes, random = np.repeat([0, 1], [9000, 1000]), np.random.default_rng(0)
    assert agreement(random.integers(10_000, size=(10_000, 10)), classes) < 0.02
    assert agreement(np.arange(10_000)[:, None] ^ 1, classes) == pytest.approx(1)
    assert agreement(np.array([[1], [0]]), np.array([0, 0])) == 0


@pytest.mark.parametrize("shares", [[0.1] * 10, [0.4, 0.01, 0.01, 0.02, *[0.06] * 5, 0.26]])
def test_spreading_mends_scattered_mistakes_whatever_shares_are_expected(graph, shares):
    truth, random = digits().train_labels, np.random.default_rng(0)
    noisy = np.where(random.random(len(truth)) < 0.15, random.permutation(truth), truth)
    labels = sharpened(spread(np.eye(10)[noisy], graph, SETTINGS), np.array(shares))
    assert np.mean(noisy == truth) < 0.88 < 0.96 < np.mean(labels.argmax(1) == truth)
    assert labels.sum(1) == pytest.approx(1)


@pytest.mark.parametrize("method", ["no-gan", "cni-cgan"])
def test_the_student_gains_and_phase_3_keeps_that(method):
    given = {"recipe": "best", "pretrain.steps": 120, "steps": 60, "positive_rate": 0.02}
    given = ON | given | {"method": method, "neighbours.students": 2}
    teacher = finish(new_task(job_for(**given | {"method": "pu", "neighbours.count": 0})))
    metrics = finish(new_task(job_for(**given))).findings["metrics"]
    floor = teacher.findings["metrics"]["pu_accuracy"] + 0.03
    assert min(metrics["pu_accuracy_initial"], metrics["pu_accuracy"]) > floor
    assert 0.5 < metrics["neighbour_agreement"] < metrics["second_opinion"] == 1
    assert floor < metrics["spread_label_accuracy"] < 1


def test_the_labels_of_p_stay_and_no_held_out_image_is_taught():
    task = new_task(stage("student", holdout=0.2))
    lesson, data = task.training.lesson, task.data
    assert (lesson.labels[data.positives, data.positive_labels] == 1).all()
    assert not np.isin(task.split()[1].everything, lesson.taught).any()
    assert lesson.labels[lesson.taught].sum(1).numpy() == pytest.approx(1, abs=1e-5)


@pytest.mark.parametrize("given", [{"neighbours.least_agreement": 1}, {"unlabeled_size": 500}])
def test_where_the_neighbours_say_little_the_run_is_as_without_them(given):
    outcome = finish(new_task(job_for(**ON | given)))
    without = weights_of(job_for(**ON | given | {"neighbours.count": 0}))
    np.testing.assert_equal(load_arrays(outcome.weights)[0], without)
    assert outcome.findings["metrics"]["second_opinion"] == 0
    assert "spread_label_accuracy" not in outcome.findings["metrics"]


def test_phase_3_does_not_move_the_threshold_of_an_objective_that_it_no_longer_has():
    task = new_task(job_for(**ON | {"classifier.estimator": "naive", "method": "no-gan"}))
    task.training.objective.threshold.fill_(10)
    finish(task)
    learner = task.training.classifier
    assert (learner.ema.head.bias - learner.network.head.bias).abs().max() < 0.1


@pytest.mark.parametrize(
    ("kind", "step"), [("neighbours", 3), ("neighbours", 9), ("student", 4), ("run", 15)]
)
def test_each_stage_resumes_exactly(kind, step):
    first = new_task(job := stage(kind))
    for _ in range(step):
        first.advance()
    assert not first.done
    resumed = new_task(job, checkpoint=first.checkpoint())
    np.testing.assert_equal(*(load_arrays(finish(task).weights)[0] for task in (resumed, first)))


def test_methods_share_the_student_and_the_teacher_is_the_usual_pretraining():
    assert stage("student", method="pu").id == stage("student", method="rcgan-u").id
    assert stage("pretrain").id == stage("pretrain", **{"neighbours.count": 0}).id
    assert stage("student", **{"neighbours.students": 2}).needs[1].id == stage("student").id


@pytest.mark.parametrize(
    ("common", "change", "is_shared"),
    [
        ({}, {"seed": 1, "positive_rate": 0.03, "positive_classes": [7], "recipe": "best"}, True),
        ({"unlabeled_size": 1200}, {"positive_rate": 0.1, "neighbours.hops": 1}, True),
        ({"unlabeled_size": 1200}, {"seed": 1}, False),
        ({"holdout": 0.2}, {"positive_rate": 0.1}, False),
        ({}, {"negative_classes": [7, 8, 9]}, False),
        ({"negative_classes": [7, 8, 9]}, {"seed": 1}, True),
        ({"unlabeled_type": "type1"}, {"positive_classes": [7]}, False),
    ],
)
def test_the_neighbours_are_found_once_for_each_u(common, change, is_shared):
    both = ANY_SIZE | common, ANY_SIZE | common | change
    first, second = (stage("neighbours", **given) for given in both)
    assert (first.id == second.id) == is_shared
    for job, given in zip((first, second), both, strict=True):
        unlabeled = new_task(stage("pretrain", **given)).data.unlabeled
        assert new_task(job).training.unlabeled.tolist() == sorted(unlabeled)


def test_settings_that_are_switched_off_change_no_id():
    assert job_for(**{"neighbours.hops": 9, "neighbours.students": 3}).id == job_for().id
    assert job_for(**{"neighbours.count": 5}, method="cgan-p").id == job_for(method="cgan-p").id


def test_a_ceilings_student_learns_the_true_labels():
    given = {"classifier.estimator": "supervised", "neighbours.least_agreement": 1}
    task = new_task(stage("student", **given))
    assert task.steps and (task.training.lesson.labels.argmax(1).numpy() == task.labels(())).all()


def test_a_failure_of_the_neighbours_fails_each_run_once(tmp_path):
    jobs = [job_for(**ON | {"neighbours.students": count}, method="pu") for count in (1, 2)]
    told = []
    source = SimpleNamespace(
        adaptive=False,
        ask=lambda: jobs.pop(0) if jobs else None,
        measuring_of=lambda run: [],
        tell=lambda job, record: told.append(record["error"]),
    )
    agenda = Agenda(ResultsFolder(tmp_path, owner=True), lambda *_: None, FinishedRuns([]))
    agenda.add(source)
    started = {job.kind: job for job in iter(agenda.next, None)}
    agenda.end(started["pretrain"], "done", {})
    agenda.end(started["neighbours"], "failed", {"error": "no memory"})
    assert agenda.finished and ["no memory" in error for error in told] == [True, True]


def test_an_estimate_from_records_follows_the_students_length(cli, tmp_path):
    given = ON | {"method": "pu", "neighbours.students": 2}
    cnicgan.train(given, out=tmp_path / "results")

    def hours(length):
        write_sweep(tmp_path / "s.yaml", given | {"neighbours.student_length": length})
        return float(re.search(r"About (\S+) core-hours", cli("plan", "s.yaml")[1])[1])

    assert hours(1000) == pytest.approx(100 * hours(10), rel=0.2)


def test_a_plan_says_that_a_small_u_gets_no_second_opinion(cli, tmp_path):
    write_sweep(tmp_path / "s.yaml", ON, grid={"unlabeled_size": [500, 1200]})
    assert cli("plan", "s.yaml")[1].count("gets no second opinion") == 1
    assert "second opinion" not in cli("plan", "s.yaml", "--set", "unlabeled_size=1200")[1]


def test_a_bad_count_is_refused():
    with pytest.raises(InputError, match=r"neighbours\.count"):
        job_for(**{"neighbours.count": -1})


@pytest.mark.parametrize("given", [{"neighbours.least_agreement": 1}, {"unlabeled_size": 500}])
def test_python_too_is_told_of_a_second_opinion_that_was_skipped(given):
    with pytest.warns(UserWarning, match="got no second opinion"):
        cnicgan.train(ON | {"method": "pu"} | given)


def test_the_accuracy_of_the_spread_labels_leaves_out_p():
    task = new_task(job_for(**ON | {"method": "pu", "positive_rate": 0.3}))
    truth, labels = task.labels(()), task.training.lesson.labels
    labels[:] = torch.eye(6)[5]  # Only the negatives are right, and P.
    labels[task.data.positives] = torch.eye(6)[task.data.positive_labels]
    expected = np.sum(truth == 5) / (len(truth) - len(task.data.positives))
    assert finish(task).findings["metrics"]["spread_label_accuracy"] == pytest.approx(expected)
