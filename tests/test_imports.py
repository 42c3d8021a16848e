"""The layers of docs/code.md."""

import ast
import subprocess
import sys
import tomllib
from importlib.util import resolve_name
from pathlib import Path

import pytest

ROOT = Path(__file__).parent.parent
PACKAGES = {"cnicgan": "cnicgan", "sweeps": "cnicgan_sweeps", "analysis": "cnicgan_analysis"}
LEAVES = (
    "errors",
    "randomness",
    "values",
    "config",
    "names",
    "columns",
    "claims",
    "reading",
    "__version__",
)
BELOW_EXECUTION = (
    "storage",
    "data",
    "parts",
    "planning",
    "nn",
    "training",
    "encoded",
    "evaluation",
)
MAY_IMPORT = {
    **dict.fromkeys(LEAVES[:-1], ()),
    "data": ("parts.contracts",),
    "storage": ("data.scale", "data.catalog"),
    "parts": ("data",),
    "planning": ("parts", "data", "storage.formats"),
    "nn": ("parts", "data", "storage.formats"),
    "training": ("nn", "parts", "data"),
    "encoded": ("training", "nn", "parts", "data", "storage.formats", "planning.jobs"),
    "evaluation": ("nn", "parts", "data"),
    "execution": BELOW_EXECUTION,
    "model": (*BELOW_EXECUTION, "execution"),
    "api": (*BELOW_EXECUTION, "execution", "model"),
    "estimator": (*BELOW_EXECUTION, "execution", "model", "api"),
}
# A metric's contract names, for the type checker alone, what it is handed. A model may have
# its generator trained late.
MAY_IMPORT_LAZILY = {"parts": ("evaluation.trained",), "model": ("api.generator_later",)}
ONLY_IMPORTERS = {
    "ray": ("cnicgan_sweeps.on_ray",),
    "optuna": ("cnicgan_sweeps.on_optuna",),
    "matplotlib": ("cnicgan_analysis",),
    "torch": ("cnicgan",),
    "torchvision": ("cnicgan",),
    "cnicgan_sweeps": ("cnicgan_sweeps",),
    "cnicgan_analysis": ("cnicgan_analysis", "cnicgan_sweeps.cli"),
}


def modules():
    for folder, package in PACKAGES.items():
        for file in (ROOT / folder).rglob("*.py"):
            name = ".".join([package, *file.relative_to(ROOT / folder).with_suffix("").parts])
            yield name, ast.parse(file.read_text(encoding="utf-8"))


def imports():
    """(importer, imported, whether only in a function or for the type checker)."""
    for module, tree in modules():
        for node in ast.walk(tree):
            if isinstance(node, ast.Import):
                yield from ((module, alias.name, node not in tree.body) for alias in node.names)
            elif isinstance(node, ast.ImportFrom):
                source = resolve_name(
                    "." * node.level + (node.module or ""), module.rpartition(".")[0]
                )
                yield from (
                    (module, f"{source}.{a.name}", node not in tree.body) for a in node.names
                )


def within(name, places):
    return any(f"{name}.".startswith(f"{place}.") for place in places)


def test_the_layers_of_one_run_import_only_downwards():
    found, broken = [], []
    for module, name, lazy in imports():
        if within(module, ["cnicgan"]) and module != "cnicgan.__init__":
            layer, (package, _, inside) = module.split(".")[1], name.partition(".")
            allowed = (layer, *LEAVES, *MAY_IMPORT[layer], *MAY_IMPORT_LAZILY.get(layer, ()) * lazy)
            needs_no_torch = layer in (*LEAVES, "storage", "data", "planning") and not lazy
            found.append(name)
            if (package == "cnicgan" and not within(inside, allowed)) or (
                package in ("torch", "torchvision") and needs_no_torch
            ):
                broken.append((module, name))
    assert "cnicgan.nn.learner.Learner" in found  # Relative imports are seen.
    assert broken == []


@pytest.mark.parametrize("library", ONLY_IMPORTERS)
def test_a_library_has_one_home(library):
    importers = {module for module, name, _ in imports() if within(name, [library])}
    assert importers
    assert [module for module in importers if not within(module, ONLY_IMPORTERS[library])] == []


def test_every_package_is_installed():
    listed = tomllib.loads((ROOT / "pyproject.toml").read_text())["tool"]["setuptools"]["packages"]
    assert {name.rpartition(".")[0] for name, _ in modules()} == set(listed)


@pytest.mark.parametrize(
    ("modules", "absent"),
    [
        ("cnicgan_sweeps.cli", "torch ray optuna pandas numpy pydantic"),
        ("cnicgan_sweeps.cli.status", "torch ray optuna pandas pydantic"),
        ("cnicgan_sweeps.files.plan, cnicgan.planning.records", "torch ray optuna pandas"),
        ("cnicgan.training.algorithm, cnicgan.training.methods", "torch"),
        ("cnicgan_sweeps.driver, cnicgan_sweeps.on_optuna.export", "torch ray"),
        ("cnicgan_sweeps.driver, cnicgan.execution.tasks", "ray optuna matplotlib"),
        ("cnicgan_analysis.report", "torch ray optuna"),
    ],
)
def test_light_modules_stay_light(modules, absent):
    code = f"import sys, {modules}; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert not set(absent.split()) & set(loaded)
