"""No stored result comes back for code that has changed."""

import os
import random
import runpy
import subprocess
import sys
from dataclasses import replace
from pathlib import Path
from types import ModuleType

import numpy as np
import pytest
import torch
from helpers import digits, job_for, new_task, records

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
    "module made by hand": ("M = type(sys)('code')\nM.w = 1", "M.w", "M.w = 2"),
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


@pytest.mark.parametrize(
    "body",
    [
        "from .cfg import W; return W",
        "from . import cfg; return cfg.W",
        "return importlib.import_module('a_lab.cfg').W",
        "return __import__('a_lab.cfg').cfg.W",
        "return sys.modules['a_lab.cfg'].W",
    ],
)
def test_a_value_in_a_module_that_a_function_fetches_counts(tmp_path, monkeypatch, body):
    monkeypatch.syspath_prepend(tmp_path)
    Path("a_lab").mkdir()
    Path("a_lab/__init__.py").touch()
    Path("a_lab/cfg.py").write_text("W = 1")
    Path("a_lab/loss.py").write_text(f"import importlib, sys\ndef weight(): {body}")
    try:
        variables = in_python(written("from a_lab import cfg, loss", "loss.weight()"))
        before = job_for(**MINE).id
        assert job_for(**MINE).id == before
        variables["cfg"].W = 2
        assert job_for(**MINE).id != before
    finally:
        for name in ("a_lab", "a_lab.cfg", "a_lab.loss"):
            del sys.modules[name]


def test_a_scripted_function_is_hashed_with_the_values_that_it_took():
    defined = (
        "g = torch.jit.trace(lambda x: x * W, W + 1)\n@torch.jit.script\ndef f(x): return g(x)"
    )
    file, ids = written(defined, "f(batch.class_loss)"), []
    for weight in (1, 1, 2):
        in_python(file, W=torch.full((20,), weight))
        ids.append(job_for(**MINE).id)
    assert ids[0] == ids[1] != ids[2]


def test_a_helpers_attribute_counts_whatever_it_is_called():
    file, ids = written("class Config:\n  revision = W", "Config.revision"), set()
    for weight in (1, 50):
        in_python(file, W=weight)
        ids.add(job_for(**MINE).id)
    assert len(ids) == 2


# What the revision cannot cover, its name, and whether planning can see it.
ANYWHERE = [
    ("", "float(os.environ['W'])", "W", True),
    ("", "float(os.environ.get('UNSET', 1))", "UNSET", True),
    ("from os import getenv", "float(getenv('W'))", "W", True),
    ("def f():\n  import os as o\n  return float(o.environ['W'])", "f()", "W", False),
    ("", "len(sys.argv)", "sys.argv", True),
    ("LOCK = threading.Lock()", "(LOCK and 1)", "LOCK", True),
    ("W = 1", "globals()['W']", "globals", True),
    ("", "float(Path('w.txt').read_text())", "w.txt", False),
    ("", "float(np.loadtxt('HERE/w.txt'))", "w.txt", False),
    ("", "float(os.environ.setdefault('W', '1'))", "W", False),
    ("", "len(dict(os.environ))", "os.environ", False),
    ("NAME = 'os'", "len(sys.modules[NAME].sep)", "modules", True),
    ("", "len(os.listdir('folder'))", "folder", False),
    ("", "len([*Path('folder').glob('*')])", "folder", False),
    ("", "Path('OFF').exists()", "OFF", False),
    ("", "os.access('OFF', os.R_OK)", "OFF", False),
    ("import configparser", "len(configparser.ConfigParser().read('OFF'))", "OFF", False),
    ("def f():\n  try: return torch.load('OFF')\n  except OSError: return 1", "f()", "OFF", False),
    ("import sqlite3", "(sqlite3.connect('w.db').close() or 1)", "w.db", True),
    ("import sqlite3", "(sqlite3.connect(Path('folder') / 'x.db').close() or 1)", "x.db", True),
    ("STEM = 'w'", "float(Path(f'{STEM}.txt').read_text())", "w.txt", False),
]
IN_A_PLUGIN = [
    ("W = float(os.environ['W'])", "W", "W", True),
    ("D = {}\nif os.getenv('W'): D['w'] = 2", "D.get('w', 1)", "W", True),
    ("W = float(Path('w.txt').read_text())", "W", "w.txt", True),
    ("W = float(np.loadtxt('HERE/w' + str('.txt')))", "W", "HERE/w.txt", True),
    ("A, _ = argparse.ArgumentParser().parse_known_args()", "len(vars(A))", "sys.argv", True),
    ("W = 1 if len(sys.argv) > 1 else 2", "W", "sys.argv", True),
    ("W = 0 if os.path.exists('OFF') else 9", "W", "OFF", True),
    ("W = len(os.listdir('folder'))", "W", "folder", True),
    ("W = random.random()", "W", "W", True),
    (
        "import functools\n@functools.cache\ndef f(): return len(Path('w.txt').read_text())\nf()",
        "f()",
        "w.txt",
        True,
    ),
    ("from __main__ import __name__ as W", "len(W)", "__main__", True),
    ("W = np.random.default_rng(int(time.time()) // 3600).random()", "W", "W", True),
]


@pytest.mark.filterwarnings("ignore:mine.py lists `files`")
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
    Path("w.db").touch()
    Path("folder").mkdir()
    if as_plugin and "np.loadtxt" in weight:  # Its workers do not know its folder.
        name = str(tmp_path / name)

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


SCRATCH = """
import tempfile
def read_back():
    with tempfile.TemporaryDirectory() as folder:
        torch.save(torch.ones(()), f"{folder}/w.pt")
        np.save(name := tempfile.mktemp(".npy", dir="."), 1)
        return torch.load(f"{folder}/w.pt") * np.load(name).item()
"""
HARMLESS = {
    "another purpose": ("DATA = os.environ.get('DATA')", "1"),
    "log": ("logging.FileHandler('log').close()\nW = np.log(2)", "W"),
    "appending": ("def f():\n  with open('a.log', 'a') as log: return log.write('1')", "f()"),
    "mention": ("", "len('README.md')"),
    "setting a variable": ("def f():\n  os.environ['W'] = '1'\n  return 1", "f()"),
    "a variable's default": ("os.environ.setdefault('W', '1')\nW = np.log(2)", "W"),
    "home": ("", "bool(Path.home().resolve() / os.path.expanduser('~'))"),
    "making a folder": ("", "(os.makedirs('a/b', exist_ok=True) or 1)"),
    "temporary files": (SCRATCH, "read_back()"),
    "script": ("@torch.jit.script\ndef f(x): return 2 * x", "f(batch.class_loss)"),
    "import": ("from importlib import import_module", "import_module('math').pi"),
}


@pytest.mark.parametrize(("defined", "weight"), HARMLESS.values(), ids=HARMLESS)
def test_a_plugin_that_depends_on_nothing_else_is_not_refused(monkeypatch, defined, weight):
    monkeypatch.setenv("W", "2")
    Path("README.md").touch()
    file = written(defined, weight)
    for seed in (0, 1, 1):
        trained(MINE | {"seed": seed}, out="results", plugins=[file])
    assert len(records(Path("results"))) == 2
    assert find(Objective, "mine").revision == revision_of([file.read_text()])


def test_a_listed_folder_may_be_searched():
    Path("folder").mkdir()
    Path("folder/a").touch()
    defined = (
        "def count(): return len([*(Path(__file__).parent / 'folder').glob('*')])\nN = count()"
    )
    file = written(defined, "N * count()", "files = ['folder']")
    first = trained(out="results", plugins=[file])
    Path("folder/b").touch()
    assert first != trained(out="results", plugins=[file]) == trained(plugins=[file])


def test_the_line_that_a_refusal_gives_works_for_a_cache_on_disk():
    defined = "import joblib\n@joblib.Memory('cache', verbose=0).cache\ndef f(): return 1"
    trained(plugins=[written(defined, "f()")])
    with pytest.raises(RunError) as refusal:
        trained(out="results", plugins=[written(defined, "f()")])
    assert trained(
        out="results", plugins=[written(defined, "f()", str(refusal.value).split("`")[-2])]
    )


def test_a_listed_file_that_is_opened_from_the_working_folder_gets_advice(monkeypatch):
    Path("w.txt").write_text("2")
    Path("worker").mkdir()
    file = written(weight="float(np.loadtxt('w.txt'))", declared="files = ['w.txt']")
    monkeypatch.chdir("worker")
    with pytest.warns(match="__file__"), pytest.raises(RunError, match=r"Path\(__file__\).parent"):
        trained(plugins=[file])


def test_a_job_finds_nothing_that_an_earlier_job_left_in_a_plugin():
    plugins = load_plugins(written("RNG = np.random.default_rng(0)", "RNG.random()"))
    job = replace(job_for(**MINE).needs[0], plugins=plugins)
    first, second = (new_task(job).training.step(0)["pretraining_loss"] for _ in range(2))
    assert first == second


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
