import os
import signal
from pathlib import Path
from types import SimpleNamespace

import pytest
import torch
from helpers import TINY, Command, as_options, numbers, write_sweep
from hypothesis import settings

from cnicgan.parts.plugins import LOADED
from cnicgan.parts.registry import FROM_PLUGINS, FROM_PYTHON, PARTS, every
from cnicgan.planning.records import record_of
from cnicgan.storage.folder import ResultsFolder
from cnicgan_analysis.results import Results
from cnicgan_sweeps.cli import main
from cnicgan_sweeps.files.plan import make_plan
from cnicgan_sweeps.files.sweep import load_sweep

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("seeded")


def pytest_collection_modifyitems(items):
    """The files that start Ray take longest. Begun last, they would leave a worker idle."""
    items.sort(key=lambda item: "sweeps" not in item.path.parent.parts[-2:])


@pytest.fixture(autouse=True, scope="session")
def temporary_state_folder(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("XDG_STATE_HOME", str(tmp_path_factory.mktemp("state")))
        yield


@pytest.fixture
def data_dir():
    if not os.environ.get("CNICGAN_DATA_DIR"):
        pytest.skip("CNICGAN_DATA_DIR does not name a folder with the real data sets")
    return Path(os.environ["CNICGAN_DATA_DIR"])


@pytest.fixture
def start(tmp_path):
    """Starts `cnicgan` as a process of its own, in `tmp_path`. None outlives the test."""
    commands = []

    def start(*arguments, **options):
        commands.append(Command(arguments, tmp_path, **options))
        return commands[-1]

    yield start
    for command in commands:
        command.kill_all()


@pytest.fixture
def cli(tmp_path, monkeypatch, capfd):
    """Runs a command that starts no Ray in this process, in `tmp_path`. Gives (status, output)."""

    def cli(*arguments):
        monkeypatch.setattr("sys.argv", ["cnicgan", *map(str, arguments)])
        with pytest.raises(SystemExit) as ending:
            main()
        return ending.value.code, "".join(capfd.readouterr())

    monkeypatch.chdir(tmp_path)
    handlers = {number: signal.getsignal(number) for number in (signal.SIGINT, signal.SIGTERM)}
    yield cli
    for number, handler in handlers.items():
        signal.signal(number, handler)


@pytest.fixture
def invent(tmp_path):
    """Plans a sweep on MNIST, and ends its runs in turn: an accuracy, an error, or not at all."""

    def invent(name, endings, evaluator="one", shows=None, **grid):
        sections = {"grid": grid} | ({"shows": shows} if shows else {})
        file = write_sweep(tmp_path / f"{name}.yaml", {"dataset": "mnist"}, **sections)
        plan, folder = (
            make_plan(load_sweep(str(file)), tmp_path),
            ResultsFolder(tmp_path / "results"),
        )
        folder.write("format.json", {})
        plan.write_manifests(folder, f"cnicgan run {name}.yaml")
        judge = {"id": evaluator, "oracle_accuracy": 0.99, "scorer_accuracy": 0.98}
        for point, ending in zip(plan.points, endings, strict=False):
            if isinstance(ending, str):
                folder.save_record(record_of(point.job, "failed", {"error": ending}))
            else:
                findings = {"metrics": {"pu_accuracy": ending}, "curves": [], "evaluator": judge}
                folder.save_record(record_of(point.job, "done", findings))
        return Results(folder.path)

    return invent


@pytest.fixture(autouse=True)
def forget_plugins():
    before = list(every())
    yield
    PARTS[:] = before
    FROM_PLUGINS.clear()
    FROM_PYTHON.clear()
    LOADED.clear()


@pytest.fixture(scope="session")
def long_sweep(tmp_path_factory):
    """Two runs that last long enough to be disturbed, and their numbers when they are not."""
    place, base = tmp_path_factory.mktemp("calm"), {"steps": 300}
    commands = [["train", *as_options(TINY | base | {"seed": seed})] for seed in (0, 1)]
    for command in commands:
        Command(command, place).wait()
    return SimpleNamespace(
        file=write_sweep(place / "sweep.yaml", base, grid={"seed": [0, 1]}),
        train_commands=commands,
        numbers=numbers(place / "results"),
    )


@pytest.fixture
def encoder_folder(tmp_path):
    import timm

    torch.manual_seed(0)
    network = timm.create_model("test_resnet", pretrained=False)
    timm.models._hub.save_for_hf(network, tmp_path / "encoder", safe_serialization=True)
    return tmp_path / "encoder"
