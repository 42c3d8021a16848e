import optuna
import pytest
from helpers import TINY, checkpoints, records, write_sweep

from cnicgan.errors import Notice
from cnicgan.planning.records import record_of
from cnicgan.storage.folder import ResultsFolder
from cnicgan_analysis.cells import cells_of
from cnicgan_analysis.results import Results
from cnicgan_sweeps.files.plan import make_plan
from cnicgan_sweeps.files.sweep import load_sweep
from cnicgan_sweeps.on_optuna.export import export_studies
from cnicgan_sweeps.on_optuna.search import SearchStudy

SPACE = {
    "retrain.learning_rate": {"low": 1e-4, "high": 0.3, "log": True},
    "gan": {"latent_size": [8, 16], "discriminator_widths": [[4], [4, 8]]},
}


def asked(folder):
    return {file.stem for file in folder.glob("searches/*/*.json")}


def test_a_small_search_on_ray_names_its_best_trial(start, tmp_path):
    search = {"trials": 3, "objective": "proxy_auc", "space": {"pretrain.steps": [2, 10, 30]}}
    write_sweep(tmp_path / "tune.yaml", {"method": "pu"}, search=search)
    assert "3 of 3 runs done" in start("run", "tune.yaml").wait()
    trials = records(tmp_path / "results").values()
    scores = {r["settings"]["pretrain.steps"]: r["metrics"]["proxy_auc"] for r in trials}
    assert scores.keys() == {2, 10, 30}
    winner = load_sweep(str(tmp_path / "results/winners/tune-best.yaml")).base
    assert scores[winner["pretrain.steps"]] == max(scores.values())


@pytest.mark.slow
def test_a_search_on_ray_prunes_resumes_grows_and_names_a_winner(start, cli, tmp_path):
    base = {"steps": 40, "pretrain.steps": 60, "evaluation.curve_points": 8}
    search = {"trials": 8, "objective": "validation_accuracy", "space": SPACE}
    write_sweep(tmp_path / "tune.yaml", base, search=search)
    folder, first = tmp_path / "results", start("run", "tune.yaml")
    first.until(lambda: len(records(folder)) >= 3)
    first.kill_all()
    early, finished = asked(folder), records(folder)

    start("run", "tune.yaml", "--set", "search.trials=16").wait()
    ended = records(folder)
    assert early < asked(folder) == set(ended)
    assert len(ended) == 16
    assert finished.items() <= ended.items()
    assert not checkpoints(folder)

    pruned = [record for record in ended.values() if record["status"] == "pruned"]
    assert pruned
    for record in pruned:
        assert record["settings"]["retrain.start"] * 40 < record["curves"][-1]["step"] < 40

    study = optuna.load_study(study_name="tune", storage=f"sqlite:///{folder}/optuna/tune.db")
    assert sum(trial.state.name == "PRUNED" for trial in study.trials) == len(pruned)
    scores = [r["metrics"]["validation_accuracy"] for r in ended.values() if r["status"] == "done"]
    assert study.best_value == max(scores)

    winner = load_sweep(str(folder / "winners/tune-best.yaml")).base
    assert winner["retrain.learning_rate"] == study.best_params["retrain.learning_rate"]
    assert winner["steps"] == 40 and "holdout" not in winner
    assert "1 to do" in cli("plan", folder / "winners/tune-best.yaml")[1]

    page = (folder / "report/index.html").read_text()
    assert "a real PU user lacks" in page and "Table 1" not in page
    assert not list(folder.glob("searches/*.importance.json"))  # From so few, it is chance.


def studies(tmp_path, space, trials, **base):
    file = write_sweep(tmp_path / "tune.yaml", base, search={"trials": trials, "space": space})
    plan, folder = make_plan(load_sweep(str(file)), tmp_path), ResultsFolder(tmp_path / "results")
    return SearchStudy(plan, plan.searches[0], folder)


def tell(study, job, score):
    """The test set's accuracy points the other way, and must not matter."""
    metrics = {"proxy_accuracy": score, "pu_accuracy": 1 - score}
    curves = [{"step": step, "proxy_accuracy": score, "classifier_loss": 1} for step in range(20)]
    record = record_of(job, "done", {"metrics": metrics, "curves": curves})
    study.folder.save_record(record)
    study.tell(job, record)
    return curves


def test_a_finite_space_is_covered_without_repeats_across_restarts(tmp_path):
    space, seen = {"gan.latent_size": [1, 2, 3], "gan.batch_size": {"low": 2, "high": 6}}, []
    for trials in (4, 12, 99):
        study = studies(tmp_path, space, trials)
        while job := study.ask():
            seen.append(job.id)
            tell(study, job, job.settings["gan.latent_size"] / 4)
    assert len(seen) == len(set(seen)) == 15
    assert study.study.best_params["gan.latent_size"] == 3


def test_changed_choices_keep_the_trials_that_still_fit(tmp_path):
    study = studies(tmp_path, {"gan.latent_size": [1, 2]}, 9)
    while job := study.ask():
        tell(study, job, 0.5)
    study = studies(tmp_path, {"gan.latent_size": [2, 3]}, 9)
    assert [job.settings["gan.latent_size"] for job in iter(study.ask, None)] == [3]


def test_a_method_is_searched_only_over_what_it_reads(tmp_path):
    study = studies(tmp_path, {"gan.aux_weight": {"low": 1, "high": 2}}, 9, method="pu")
    assert len(list(iter(study.ask, None))) == 1


@pytest.mark.parametrize("start_share", [0.2, 0.6])
def test_even_a_hopeless_trial_gets_some_of_phase_3(tmp_path, start_share):
    space = {"gan.aux_weight": {"low": 1, "high": 2}}
    study = studies(tmp_path, space, 9, **{"retrain.start": start_share})
    for _ in range(5):
        curves = tell(study, study.ask(), 0.9)
    job, poor = study.ask(), [point | {"proxy_accuracy": 0.1} for point in curves]
    pruned_at = next(step for step in range(20) if study.should_prune(job, poor[: step + 1]))
    assert pruned_at == pytest.approx((start_share + (1 - start_share) / 4) * TINY["steps"], abs=1)


def test_all_trials_share_one_estimate_of_the_prior(tmp_path):
    space = {"augment.zoom": {"low": 0.0, "high": 0.5}}
    base = {"prior": "estimate", "positive_count": 100}
    file = write_sweep(tmp_path / "tune.yaml", base, search={"trials": 3, "space": space})
    plan = make_plan(load_sweep(str(file)), tmp_path)
    study = SearchStudy(plan, plan.searches[0], ResultsFolder(tmp_path / "results"))
    jobs = [study.ask() for _ in range(3)]
    assert len({job.id for job in jobs}) == 3 and len({job.estimate.id for job in jobs}) == 1


@pytest.mark.parametrize(("trials", "first"), [(49, []), (50, ["gan.aux_weight"])])
def test_importances_wait_for_enough_trials(tmp_path, trials, first):
    space = {name: {"low": 0.1, "high": 0.9} for name in ("gan.aux_threshold", "gan.aux_weight")}
    file = write_sweep(tmp_path / "tune.yaml", search={"trials": trials, "space": space})
    plan, folder = make_plan(load_sweep(str(file)), tmp_path), ResultsFolder(tmp_path / "results")
    plan.write_manifests(folder, "")
    study = SearchStudy(plan, plan.searches[0], folder)
    while job := study.ask():
        findings = {"metrics": {"proxy_accuracy": job.settings["gan.aux_weight"]}}
        folder.save_record(record := record_of(job, "done", findings))
        study.tell(job, record)
    export_studies(folder, plan, None, [study])
    results = Results(folder.path)
    assert list(results.importance(results.manifests[0]["searches"][0]))[:1] == first
    assert cells_of(results.frame) == []


def test_a_trial_over_several_seeds_has_their_mean_and_there_is_one_winner(tmp_path):
    search = {
        "trials": 2,
        "seeds": [0, 101],
        "objective": "proxy_auc",
        "space": {"steps": [10, 30]},
    }
    plan = make_plan(load_sweep(str(write_sweep(tmp_path / "tune.yaml", search=search))), tmp_path)
    folder, scores = (
        ResultsFolder(tmp_path / "results"),
        {(10, 0): 0.9, (10, 101): 0.1, (30, 0): 0.6, (30, 101): 0.6},
    )
    assert plan.tally(folder, {})[1].total() == 4
    for runs in (3, 1):  # A second command finishes the second trial.
        study = SearchStudy(plan, plan.searches[0], folder)
        for job in [study.ask() for _ in range(runs)]:
            score = scores.pop((job.settings["steps"], job.settings["seed"]))
            folder.save_record(record := record_of(job, "done", {"metrics": {"proxy_auc": score}}))
            study.tell(job, record)
    assert study.ask() is None and study.study.best_value == pytest.approx(0.6)
    (winner,) = load_sweep(str(export_studies(folder, plan, None, [study]))).points()
    assert (winner["steps"], winner["seed"]) == (30, 1)


def test_the_winner_has_a_fresh_seed_and_an_edited_file_of_winners_stays(tmp_path):
    search = {"trials": 1, "objective": "proxy_auc", "space": {"steps": [10, 30]}}
    file = write_sweep(tmp_path / "tune.yaml", {"seed": 0}, search=search)
    plan, folder = make_plan(load_sweep(str(file)), tmp_path), ResultsFolder(tmp_path / "results")
    job = (study := SearchStudy(plan, plan.searches[0], folder)).ask()
    folder.save_record(record := record_of(job, "done", {"metrics": {"proxy_auc": 0.7}}))
    study.tell(job, record)
    winners = export_studies(folder, plan, None, [study])
    assert [point["seed"] for point in load_sweep(str(winners)).points()] == [1]
    winners.write_text(edited := winners.read_text() + "# mine\n")
    with pytest.warns(Notice, match="has been edited"):
        assert export_studies(folder, plan, None, [study]) != winners
    assert winners.read_text() == edited


def test_a_trial_that_an_earlier_search_pruned_is_finished_under_several_seeds(tmp_path):
    def study(**more):
        search = {"trials": 1, "space": {"gan.latent_size": [4]}} | more
        file = write_sweep(tmp_path / "tune.yaml", {"seed": 0}, search=search)
        plan = make_plan(load_sweep(str(file)), tmp_path)
        return SearchStudy(plan, plan.searches[0], ResultsFolder(tmp_path / "results"))

    job = (first := study()).ask()
    curves = [{"step": 5, "proxy_accuracy": 0.99}]
    first.folder.save_record(record_of(job, "pruned", {"curves": curves}))
    jobs = list(iter((second := study(seeds=[0, 1])).ask, None))
    assert job.id in [other.id for other in jobs]
    for run in jobs:
        tell(second, run, 0.5)
    assert second.study.best_value == 0.5
