"""No stored result comes back for code that has changed."""

import os
import random
import runpy
import subprocess
import sys
from pathlib import Path
from types import ModuleType

import numpy as np
import pytest
import torch
from helpers import digits, job_for, records

import cnicgan
from cnicgan import InputError, RunError
from cnicgan.parts.contracts import Objective
from cnicgan.parts.plugins import load_plugins
from cnicgan.parts.registry import find
from cnicgan.parts.users_code import revision_of

OPENING = """
import argparse, collections, dataclasses, enum, functools, logging, os, random, sys, threading, time
from pathlib import Path
import numpy as np, pydantic, torch
import torch.nn.functional as F
from torch import nn
from cnicgan import ClassifierNetwork, Metric, Objective, register
"""
LOSS = """
@register
class Mine(Objective):
    name = "mine"
    {declared}
    def build(self, problem, settings):
        return lambda batch: batch.class_loss + {weight} * batch.unlabeled_scores.sigmoid().mean()
"""
QUICK = {"method": "pu", "pretrain.steps": 3}
MINE = QUICK | {"classifier.estimator": "mine"}
# How a weight is defined, how the loss reads it, and a change to it that leaves the source alone.
VALUES = {
    "number": ("W = 1.0", "W", "W = 2.0"),
    "namespace": ("A = argparse.Namespace(w=1)", "A.w", "A.w = 2"),
    "dataclass": ("@dataclasses.dataclass\nclass C:\n  w: int = 1\nA = C()", "A.w", "A.w = 2"),
    "frozen": (
        "@dataclasses.dataclass(frozen=True, slots=True)\nclass C:\n  w: int\nA = C(1)",
        "A.w",
        "A = C(2)",
    ),
    "pydantic": ("class C(pydantic.BaseModel):\n  w: int = 1\nA = C()", "A.w", "A.w = 2"),
    "enum": ("class E(enum.Enum):\n  a = 1\n  b = 2\nA = E.a", "A.value", "A = E.b"),
    "named tuple": ("C = collections.namedtuple('C', 'w')\nA = C(1)", "A.w", "A = C(2)"),
    "tensor": ("T = torch.ones(3000, dtype=torch.bfloat16)", "T.sum()", "T[1500] = 2"),
    "array": ("A = np.ones(3000)", "A.sum()", "A[1500] = 2"),
    "module": ("torch.manual_seed(0)\nM = nn.Linear(1, 1)", "M.bias.item()", "M.bias.data += 1"),
    "set": ("S = frozenset({'a', 'b', ('c', frozenset('xyz'))})", "len(S)", "S |= {'d'}"),
    "dictionary that began empty": ("D = {}", "D.get('w', 1)", "D['w'] = 2"),
    "order": ("D = dict(a=1, b=2)", "[*D.values()][0]", "D['a'] = D.pop('a')"),
    "counter": ("N = 1\ndef bump():\n  global N\n  N += 1", "N", "bump()"),
    "function": ("def one(): return 1\ndef two(): return 2\nf = one", "f()", "f = two"),
    "replaced function": ("def f(): return 1\ndef two(): return 2", "f()", "f = two"),
    "library's function": ("f = F.relu", "f(batch.class_loss)", "f = F.gelu"),
    "library": ("import math as m", "m.sqrt(2)", "m = np"),
    "partial": ("f = functools.partial(max, 1)", "f(0)", "f = functools.partial(max, 2)"),
    "closure": ("def make(w): return lambda: w\nf = make(1)", "f()", "f = make(2)"),
    "cached": ("W = 1\n@functools.cache\ndef f(): return W", "f()", "W = 2"),
    "decorated": ("W = 1\n@torch.no_grad()\ndef f(): return W", "f()", "W = 2"),
    "class attribute": ("class A:\n  w = 1\nclass B:\n  w = 2", "A.w", "A.w = 2"),
    "property": ("W = 1\nclass C:\n  @property\n  def w(self): return W", "C().w", "W = 2"),
    "logger": ("L, W = logging.getLogger(__name__), 1", "(L.debug('') or W)", "W = 2"),
}
every_value = pytest.mark.parametrize(("defined", "weight", "change"), VALUES.values(), ids=VALUES)


@pytest.fixture(autouse=True)
def elsewhere(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    yield
    sys.modules.pop("a_script", None)


def written(defined="", weight="1", declared="", part=LOSS):
    source = OPENING + defined + part.format(declared=declared, weight=weight)
    Path("mine.py").write_text(source)
    return Path("mine.py").absolute()


def in_python(file, **given):
    """Runs the file as a script does. Returns its variables."""
    script = sys.modules["a_script"] = ModuleType("a_script")
    vars(script).update(given, __file__=str(file))
    exec(compile(file.read_text(), str(file), "exec"), vars(script))
    return vars(script)


def trained(settings=MINE, **options):
    return cnicgan.train(settings, **options).predict_proba(digits().test_images[:2]).tolist()


@every_value
def test_a_changed_value_makes_a_new_run(defined, weight, change):
    variables = in_python(written(defined, weight))
    before = job_for(**MINE).id
    variables["batch"] = variables["class_loss"] = object()  # The loss does not refer to these.
    assert job_for(**MINE).id == before
    exec(change, variables)
    assert job_for(**MINE).id != before


@every_value
def test_what_a_plugins_source_computes_adds_nothing_to_its_revision(defined, weight, change):
    load_plugins(file := written(defined, weight))
    job_for(**MINE)
    assert find(Objective, "mine").revision == revision_of([file.read_text()])


def test_values_are_hashed_alike_in_two_processes():
    parts = "\n".join(
        f"{defined}\n{LOSS.format(declared='', weight=weight)}\nshow()"
        for defined, weight, _ in VALUES.values()
    )
    show = "from cnicgan.parts import registry\ndef show(): print(registry.PARTS[-1].revision)\n"
    Path("script.py").write_text(OPENING + show + parts)
    first, second = (
        subprocess.check_output(
            [sys.executable, "script.py"], env=os.environ | {"PYTHONHASHSEED": seed}, text=True
        ).split()
        for seed in "12"
    )
    assert first == second and sum("-" in revision for revision in first) == len(VALUES)


def test_the_result_for_a_changed_value_is_the_true_one():
    variables = in_python(written("A = argparse.Namespace(w=1)", "A.w"))
    first = trained(out="results")
    variables["A"].w = -30
    assert first != trained(out="results") == trained()


def test_a_member_that_is_defined_under_a_condition_counts():
    file, ids = written(declared="if FLAG: views = 1"), set()
    for flag in (False, True):
        in_python(file, FLAG=flag)
        ids.add(find(Objective, "mine").revision)
    assert len(ids) == 2


def test_a_value_that_a_part_took_when_it_was_registered_counts():
    ids = set()
    file = written(weight="self.w", declared="def __init__(self): self.w = W")
    for weight in (1, 2):
        in_python(file, W=weight)["W"] = 3
        ids.add(job_for(**MINE).id)
    assert len(ids) == 2


@pytest.mark.parametrize("weight", ["numbers_of_mine.W", "getattr(numbers_of_mine, 'W')"])
def test_a_value_in_another_module_counts(tmp_path, monkeypatch, weight):
    monkeypatch.syspath_prepend(tmp_path)
    Path("numbers_of_mine.py").write_text("W = 1")
    in_python(written("import numbers_of_mine", weight))
    before = job_for(**MINE).id
    sys.modules["numbers_of_mine"].W = 2
    assert job_for(**MINE).id != before
    del sys.modules["numbers_of_mine"]


# What the revision cannot cover, its name, and whether planning can see it.
ANYWHERE = [
    ("", "float(os.environ['W'])", "W", True),
    ("", "float(os.environ.get('UNSET', 1))", "UNSET", True),
    ("from os import getenv", "float(getenv('W'))", "W", True),
    ("def f():\n  import os as o\n  return float(o.environ['W'])", "f()", "W", False),
    ("", "len(sys.argv)", "sys.argv", True),
    ("LOCK = threading.Lock()", "(LOCK and 1)", "LOCK", True),
    ("W = 1", "globals()['W']", "globals", True),
    ("", "float(Path('w.txt').read_text())", "w.txt", True),
    ("", "float(np.loadtxt('HERE/w.txt'))", "HERE/w.txt", True),
    ("STEM = 'w'", "float(Path(f'{STEM}.txt').read_text())", "w.txt", False),
]
IN_A_PLUGIN = [
    ("W = float(os.environ['W'])", "W", "W", True),
    ("D = {}\nif os.getenv('W'): D['w'] = 2", "D.get('w', 1)", "W", True),
    ("W = float(Path('w.txt').read_text())", "W", "w.txt", True),
    ("W = float(np.loadtxt('HERE/w' + str('.txt')))", "W", "HERE/w.txt", True),
    ("W = random.random()", "W", "W", True),
]


@pytest.mark.parametrize(
    ("as_plugin", "defined", "weight", "name", "is_planned"),
    [(True, *case) for case in ANYWHERE + IN_A_PLUGIN] + [(False, *case) for case in ANYWHERE],
)
def test_what_cannot_be_hashed_is_refused_where_results_are_stored(
    tmp_path, monkeypatch, as_plugin, defined, weight, name, is_planned
):
    defined, weight, name = (s.replace("HERE", str(tmp_path)) for s in (defined, weight, name))
    monkeypatch.setenv("W", "2")
    Path("w.txt").write_text("2")

    def train(declared="", **options):
        file = written(defined, weight, declared)
        if not as_plugin:
            in_python(file)
        return trained(plugins=[file] * as_plugin, **options)

    with pytest.raises(InputError if is_planned else RunError) as refusal:
        train(out="results")
    for way_on in ("`Settings`", "`files`", f"`ignores = [{name!r}]`"):
        assert way_on in str(refusal.value)
    assert not list(tmp_path.rglob("*.safetensors"))
    train()
    train(f"ignores = [{name!r}]", out="results")
    if name.endswith(".txt"):
        first = train("files = ['w.txt']", out="results")
        Path("w.txt").write_text("-30")
        assert first != train("files = ['w.txt']", out="results") == train()


def test_a_sweep_is_refused_before_it_starts(cli, monkeypatch):
    monkeypatch.setenv("W", "2")
    written("W = float(os.environ['W'])", "W")
    Path("s.yaml").write_text("plugins: [mine.py]\nbase: {classifier.estimator: mine}")
    status, output = cli("plan", "s.yaml")
    assert status == 2 and "reads W from the environment" in " ".join(output.split())


def test_a_metric_is_refused_too():
    metric = """
@register
class Mine(Metric):
    name = "mine"
    def measure(self, run, settings): return dict(mine={weight})
"""
    with pytest.raises(InputError, match="the metric 'mine' reads W"):
        trained(QUICK, out="results", plugins=[written(weight="os.getenv('W')", part=metric)])


def test_a_plugin_may_read_the_environment_for_another_purpose_and_write_files():
    weight = "(print(1, file=open(os.devnull, 'w')) or Path('log').write_text('1'))"
    file = written("DATA = os.environ.get('DATA')", weight)
    assert trained(out="results", plugins=[file]) == trained(out="results", plugins=[file])
    assert len(records(Path("results"))) == 1


NETWORK = """
@register
class Mine(ClassifierNetwork):
    name = "mine"
    def backbone(self, shape, settings):
        return nn.Sequential(nn.Flatten(), nn.Linear(64, 8), {weight})
"""
WITH_NETWORK = QUICK | {"classifier.architecture": "mine"}


def test_a_network_loads_from_python_or_a_plugin_but_not_after_a_value_has_changed():
    file = written("A = argparse.Namespace(slope=0.1)", "nn.LeakyReLU(A.slope)", part=NETWORK)
    cnicgan.train(WITH_NETWORK, plugins=[file]).save("from-plugin")
    variables = in_python(file)
    cnicgan.train(WITH_NETWORK).save("from-python")
    assert cnicgan.load_model("from-plugin").classes
    variables["A"].slope = 0.9
    for folder in ("from-plugin", "from-python"):
        with pytest.raises(InputError, match="a value that it refers to has changed"):
            cnicgan.load_model(folder)
    assert cnicgan.load_model("from-python", plugins=[file]).classes


def test_a_network_that_fills_a_global_as_it_trains_gives_its_model():
    in_python(written("CALLS = []", "CALLS.append(1) or nn.ReLU()", part=NETWORK))
    assert trained(WITH_NETWORK, out="results")


STORED = Path(__file__).parents[1] / "released/networks"


@pytest.mark.filterwarnings("ignore:an earlier release")
@pytest.mark.parametrize("way", ["python", "plugin"])
def test_a_model_of_a_users_network_from_an_earlier_release_loads(way):
    if way == "python":
        runpy.run_path(str(STORED / "network.py"))
    plugins = [STORED / "network.py"] * (way == "plugin")
    model = cnicgan.load_model(STORED / way, plugins=plugins)
    expected = np.loadtxt(STORED / "expected.txt")
    np.testing.assert_allclose(model.predict_proba(digits().test_images[:2]), expected, atol=1e-4)


@pytest.mark.parametrize("draw", ["np.random.rand()", "random.random()"])
def test_a_part_that_draws_from_a_global_generator_repeats(draw):
    file = written(weight=f"{draw} * start", declared="")
    file.write_text(file.read_text().replace("  return", f"  start = 30 * {draw}\n        return"))
    found = []
    for seed in (1, 2):
        random.seed(seed), np.random.seed(seed), torch.manual_seed(seed)
        found.append(trained(plugins=[file]))
        assert random.random() == random.Random(seed).random()  # The caller's are left alone.
        assert np.random.rand() == np.random.RandomState(seed).rand()
    assert found[0] == found[1]
