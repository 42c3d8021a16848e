"""Parts from users: what they can do, which ids they change, and what is refused."""

import pickle
import runpy
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from helpers import METHODS, TINY, digits, finish, job_for, new_task, resumes_exactly, write_sweep
from pictures import save

import cnicgan
from cnicgan import InputError
from cnicgan.parts.plugins import LOADED, load_plugins, use_plugins
from cnicgan.parts.registry import PARTS, every
from cnicgan.planning.jobs import stages
from cnicgan_sweeps.files.sweep import load_sweep

EXAMPLES = Path(__file__).parents[2] / "docs/examples"
OPENING = "import torch\nfrom torch import nn\nfrom cnicgan import *\n"
LOSS = """
@register
class Mine(Objective):
    name = "mine"
    def build(self, problem, settings):
        return lambda batch: batch.class_loss + batch.unlabeled_scores.sigmoid().mean()
"""
VAE = """
class Decoder(nn.Sequential):
    def forward(self, latents, labels):
        code = torch.cat([latents, nn.functional.one_hot(labels, 6)], 1)
        return super().forward(code).view(-1, 1, 8, 8)

class Bound(nn.Linear):
    def forward(self, decoder, images, labels):
        mean, log_variance = super().forward(images.flatten(1)).chunk(2, 1)
        latents = mean + torch.randn_like(mean) * (log_variance / 2).exp()
        divergence = (mean**2 + log_variance.exp() - log_variance - 1).sum()
        return ((decoder(latents, labels) - images).square().sum() + divergence) / len(images)

@register
class Vae(GenerativeModel):
    name = "vae"
    def generator(self, shape, latent_size, settings):
        return Decoder(nn.Linear(latent_size + 6, 64), nn.ReLU(), nn.Linear(64, 64), nn.Tanh())
    def loss(self, shape, latent_size, settings):
        return Bound(64, 2 * latent_size)

@register
class WithVae(Method):
    name, generative_model = "with-vae", "vae"
"""
DENSE_GAN = """
class G(nn.Linear):
    def forward(self, latents, labels):
        return super().forward(latents).view(-1, 6, 1, 8, 8)[range(len(labels)), labels].tanh()

class D(nn.Linear):
    def forward(self, images, labels):
        return super().forward(images.flatten(1)).gather(1, labels)

@register
class Dense(GanNetworks):
    name = "perceptron"
    def generator(self, shape, latent_size, settings):
        return G(latent_size, 64 * shape.classes)
    def discriminator(self, shape, settings):
        return D(64, shape.classes)
"""


@pytest.fixture
def plugin(tmp_path):
    def plugin(source, name="mine.py"):
        (tmp_path / name).write_text(OPENING + source)
        return load_plugins(tmp_path / name)

    return plugin


@pytest.mark.parametrize("name", ["own-loss", "own-network", "own-data", "own-metric"])
def test_an_example_learns(name):
    sweep = load_sweep(str(EXAMPLES / f"{name}.yaml"))
    shorter = {"pretrain.steps": 100} if name == "own-network" else {}
    model = cnicgan.train(list(sweep.points())[-1] | shorter, plugins=[EXAMPLES / f"{name}.py"])
    assert model.metrics["pu_accuracy"] > 0.6  # Predicting `other` for all scores 0.5.
    assert ("brier_score" in model.metrics) == (name == "own-metric")


@pytest.mark.slow
@pytest.mark.parametrize("file", sorted(EXAMPLES.glob("own-*.yaml")), ids=lambda file: file.stem)
def test_an_example_runs_on_ray(start, tmp_path, file):
    assert " 0 failed" in start("run", file).wait()
    assert pd.read_csv(tmp_path / "results/results.csv")["macro_f1"].notna().all()


def test_editing_a_loss_makes_a_new_pretraining_and_touches_no_other_run(plugin):
    def ids(**given):
        return [job.id for job in stages(job_for(**given))]

    others = [ids(method=name) for name in METHODS]
    plugin(LOSS)
    oracle, *before = ids(**{"classifier.estimator": "mine"})
    plugin(LOSS.replace(".mean()", ".mean() / 2"))
    assert ids(**{"classifier.estimator": "mine"})[0] == oracle
    assert not set(before) & set(ids(**{"classifier.estimator": "mine"}))
    assert not set(before) & set(ids())
    assert [ids(method=name) for name in METHODS] == others


def test_an_id_has_the_settings_of_the_parts_that_it_builds_and_no_others():
    load_plugins([EXAMPLES / "own-loss.py", EXAMPLES / "own-network.py"])
    own = {"classifier.estimator": "steady", "classifier.architecture": "resnet"}
    theirs = [{"steady.weight": 1}, {"resnet.blocks": [2, 1]}, {"strong.zoom": 0.5}]
    for change in theirs:
        assert job_for(**change).id == job_for().id
        assert job_for(**own | change).id != job_for(**own).id
    assert job_for(**own | {"classifier.widths": [7]}).id == job_for(**own).id


@pytest.mark.parametrize("method", [name for name in METHODS if name != "cgan-p"])
def test_a_loss_with_state_and_views_combines_with_every_method(method):
    load_plugins(EXAMPLES / "own-loss.py")
    job = job_for(**TINY | {"classifier.estimator": "steady", "method": method})
    task = new_task(job)
    assert task.training.objective.past.any()  # From pretraining.
    resumes_exactly(job)


def test_a_loss_has_its_own_parameters_trained(plugin):
    plugin(
        """
class Scaled(nn.Linear):
    def forward(self, batch):
        return batch.class_loss + super().forward(batch.features).square().mean()
"""
        + LOSS.partition("lambda")[0]
        + "Scaled(problem.features, 1)"
    )
    task = new_task(job_for(**TINY | {"classifier.estimator": "mine"}).needs[1])
    before = task.training.objective.weight.clone()
    finish(task)
    assert not task.training.objective.weight.equal(before)


def test_resuming_stays_exact_with_dropout():
    load_plugins(EXAMPLES / "own-network.py")
    resumes_exactly(job_for(**TINY | {"classifier.architecture": "resnet", "method": "no-gan"}))


own_generators = pytest.mark.parametrize(
    ("source", "settings"),
    [
        (VAE, {"method": "with-vae", "gan.latent_size": 4}),
        (DENSE_GAN, {"gan.architecture": "perceptron"}),
    ],
    ids=["generative model", "GAN networks"],
)


@own_generators
@pytest.mark.parametrize("precision", ["float32", "bfloat16"])
def test_a_generator_of_ones_own_resumes_in_either_precision(plugin, source, settings, precision):
    plugin(source)
    resumes_exactly(job_for(**TINY | settings, precision=precision))


@own_generators
def test_a_generator_of_ones_own_learns_and_is_exported(plugin, source, settings):
    plugin(source)
    longer = {"steps": 400, "retrain.start": 1, "positive_rate": 0.2, "gan.learning_rate": 5e-3}
    model = cnicgan.train(settings | longer | {"oracle.steps": 100, "gan.average": 0.9})
    assert model.metrics["generator_label_accuracy"] > 0.5  # By chance, a sixth.
    assert np.array_equal(pickle.loads(pickle.dumps(model)).sample("3"), model.sample("3"))


@pytest.mark.slow
def test_a_model_with_a_users_network_loads_only_with_the_plugin_named(start, tmp_path):
    file = Path(shutil.copy(EXAMPLES / "own-network.py", tmp_path))
    given = TINY | {"method": "pu", "classifier.architecture": "resnet"}
    cnicgan.train(given, plugins=[file]).save(tmp_path / "model")
    save(digits().test_images[0, ..., 0], tmp_path / "one.png")
    predict = ["predict", "model", "one.png", "--out", "table.csv"]
    assert "--plugin FILE" in start(*predict).wait(2)
    assert "1 images" in start(*predict, "--plugin", file).wait()
    file.write_text(file.read_text() + "# edited\n")
    with pytest.raises(InputError, match="has been edited"):
        cnicgan.load_model(tmp_path / "model", plugins=[file])


def test_a_plugin_imports_a_file_beside_it_which_is_part_of_its_revision(plugin, tmp_path):
    source = LOSS.replace("        return", "        from helpers import SCALE\n        return")
    found = []
    for scale in (1, 50):
        (tmp_path / "helpers.py").write_text(f"SCALE = {scale}")  # Named like one of ours.
        plugins = plugin(source.replace(".mean()", ".mean() * SCALE"))
        (tmp_path / "helpers.py").unlink()  # A worker has only what travels.
        LOADED.clear()
        use_plugins(pickle.loads(pickle.dumps(plugins)))
        job = job_for(**TINY | {"classifier.estimator": "mine"}).needs[1]
        found.append((job.id, new_task(job).training.step(0)["pretraining_loss"]))
    assert found[0][0] != found[1][0] and 5 * found[0][1] < found[1][1]


def test_a_part_registered_in_python_has_the_id_that_it_has_as_a_plugin():
    runpy.run_path(str(EXAMPLES / "own-loss.py"))
    runpy.run_path(str(EXAMPLES / "own-loss.py"))  # As when a notebook's cell is run again.
    direct = job_for(**{"classifier.estimator": "steady"}).id
    load_plugins(EXAMPLES / "own-loss.py")
    assert job_for(**{"classifier.estimator": "steady"}).id == direct


def method_with(body):
    return f"@register\nclass Mine(Method):\n    name = 'mine'\n    {body}\n"


@pytest.mark.parametrize(
    ("source", "cause"),
    [
        (LOSS.replace('"mine"', '"NNPU"'), "the objective 'NNPU' is built in"),
        (LOSS + LOSS.replace("Mine", "Second"), "is taken by Mine"),
        (method_with("group = 'gan'"), "the group of settings 'gan' is built in"),
        (method_with("group = 'budget'"), "the group of settings 'budget' is built in"),
        (method_with("files = 'table.csv'"), "Mine.files is a list of names"),
        (method_with("files = ['table.csv']"), "cannot read .*table.csv"),
        (method_with("files = ['../table.csv']"), "is outside"),
        (method_with("uses = ['retrain.evry']"), "mean 'retrain.every'"),
        (method_with("group = 'confusion'"), "the group of settings 'confusion' is built in"),
        (method_with("def label_nosie(self, config, classes): pass"), "mean 'label_noise'"),
        (method_with("def pu_risk(self): pass"), "Method has no such hook"),
        (method_with("has_gam = False"), "mean 'has_gan'"),
        ("class N(LabelNoise):\n    def update_at(self, step): pass", "mean 'updates_at'"),
        (LOSS.replace("def build", "def _build"), "lacks `build`"),
        (LOSS.replace('name = "mine"', "pass"), "needs a `name`"),
        ("@register\nclass Mine: pass", "takes a subclass"),
        ("import sys; sys.exit(0)", "raised SystemExit"),
        ("def broken(:", "SyntaxError"),
        ("", "registers no part"),
        (method_with("group = 'own1'\n    class Settings(Group): size: int"), "needs a default"),
        (method_with("group = 'own1'\n    class Settings(Group): by: dict = {}"), "or a list"),
        (method_with("class Settings(Group): size: int = 1"), "needs a `group`"),
    ],
)
def test_a_mistake_in_a_plugin_is_named_and_changes_nothing(plugin, source, cause):
    before = list(every()), job_for().settings
    with pytest.raises(InputError, match=cause):
        plugin(source)
    assert (every(), job_for().settings) == before


def test_a_helper_that_is_used_is_no_misspelled_hook(plugin):
    plugin(method_with("def noise(self): pass\n    def check(self, config): self.noise()"))
    assert job_for(method="mine").settings["method"] == "mine"


def test_two_plugins_of_one_sweep_cannot_share_a_name_but_those_of_two_can(plugin, tmp_path):
    plugin(LOSS, "a.py")
    plugin(LOSS + "# another", "b.py")
    with pytest.raises(InputError, match=r"b\.py: the objective 'mine' is taken"):
        load_plugins([tmp_path / "a.py", tmp_path / "b.py"])


def test_a_plugin_that_exits_in_training_fails_its_run(plugin, cli):
    plugin(LOSS.partition("return")[0] + "raise SystemExit(0)")
    status, output = cli(
        "train", "--plugin=mine.py", "--set=method=pu", "--set=classifier.estimator=mine"
    )
    assert status == 1 and "SystemExit" in output


def test_a_list_setting_of_a_plugin_is_one_value_or_an_axis(cli, tmp_path):
    grid = [{"resnet.blocks": [2, 2]}, {"resnet.blocks": [[1, 1], [1, 2]]}]
    plugins = [str(EXAMPLES / "own-network.py")]
    write_sweep(
        tmp_path / "s.yaml", {"classifier.architecture": "resnet"}, grid=grid, plugins=plugins
    )
    assert "3 runs" in cli("plan", "s.yaml")[1]


def test_a_recipe_of_ones_own_is_laid_over_the_one_that_it_extends(tmp_path):
    recipe = tmp_path / "mine.yaml"
    recipe.write_text("extends: best\nbase: {steps: 7}\ndatasets: {mnist: {gan: {batch_size: 8}}}")
    assert job_for(recipe=str(recipe)).id == job_for(recipe="best", steps=7).id
    spelled_out = job_for(dataset="mnist", recipe="best", steps=7, gan={"batch_size": 8})
    assert job_for(dataset="mnist", recipe=str(recipe)).id == spelled_out.id


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("extends: mine.yaml", "extends itself"),
        ("base: {positive_rate: 1%}", "part of the problem"),
        ("base: {step: 5}", "mine.yaml: unknown setting"),
        ("steps: 5", "unknown section"),
    ],
)
def test_a_mistake_in_a_recipe_is_named(tmp_path, text, cause):
    (tmp_path / "mine.yaml").write_text(text)
    with pytest.raises(InputError, match=cause):
        job_for(recipe=str(tmp_path / "mine.yaml"))


def test_a_model_does_not_bring_its_network_with_it(tmp_path):
    built_in, plugins = list(every()), [EXAMPLES / "own-network.py"]
    given = TINY | {"method": "pu", "classifier.architecture": "resnet"}
    cnicgan.train(given, plugins=plugins).save(tmp_path)
    PARTS[:] = built_in
    with pytest.raises(InputError, match="Name the plugin"):
        cnicgan.load_model(tmp_path)
    assert cnicgan.load_model(tmp_path, plugins=plugins).predict(digits().test_images[:1])
