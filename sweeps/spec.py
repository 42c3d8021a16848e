"""Reads a sweep file and the `--set` options into a Sweep whose every value has been checked."""

import itertools
import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from ruamel.yaml import YAML
from ruamel.yaml.error import MarkedYAMLError, YAMLError

from cnicgan.errors import InputError, blame, choose
from cnicgan.plugins import Plugin, load
from cnicgan.settings import Settings, flatten, is_list, parse_name, parse_value

from .space import Search, parse_search

MAX_RUNS = 100_000
MAX_FILE_BYTES = 1_000_000
BUILT_IN = {file.stem: file for file in sorted(Path(__file__).with_name("studies").glob("*.yaml"))}

# Two ways to say one thing: whichever comes later replaces the other.
RIVALS = {"positive_rate": "positive_count", "positive_count": "positive_rate"}

Axes = dict[str, list[Any]]


@dataclass
class Sweep:
    name: str
    source: str
    """What to blame for a mistake: the file, as the user named it."""
    base: Settings = field(default_factory=dict)
    grids: list[Axes] = field(default_factory=lambda: [{}])
    search: Search | None = None
    plugins: tuple[Plugin, ...] = ()

    def points(self) -> Iterator[Settings]:
        for axes in self.grids:
            replaced = {RIVALS.get(name) for name in axes}
            base = {name: value for name, value in self.base.items() if name not in replaced}
            for values in itertools.product(*axes.values()):
                yield base | dict(zip(axes, values, strict=True))

    @property
    def axes(self) -> list[str]:
        return list(dict.fromkeys(name for axes in self.grids for name in axes))

    @property
    def size(self) -> int:
        points = sum(math.prod(map(len, axes.values())) for axes in self.grids)
        return points * (self.search.trials if self.search else 1)


def load_sweep(source: str, overrides: Sequence[str] = ()) -> Sweep:
    """`source` is a file, or the name of a built-in sweep."""
    file = Path(source).expanduser()
    if not file.is_file():
        if file.suffix or len(file.parts) > 1:
            raise InputError(f"{source} is no file. The built-in sweeps: {', '.join(BUILT_IN)}.")
        file = BUILT_IN[choose(source, BUILT_IN, "sweep")]
    with blame(source):
        # Text pasted from a web page has no-break spaces, which are no spaces to YAML.
        text = _read_file(file).replace("\N{NO-BREAK SPACE}".encode(), b" ")
        sections = _sections(_read_yaml(text))
        sweep = Sweep(file.stem, source, plugins=_load_plugins(sections.get("plugins"), file))
        with blame("base"):
            sweep.base = _base(sections.get("base"))
        with blame("grid"):
            grid = sections.get("grid")
            sweep.grids = [_axes(axes) for axes in (grid if isinstance(grid, list) else [grid])]
            if not sweep.grids:
                raise InputError("it is an empty list. Give it axes, or remove it.")
    return _complete(sweep, overrides, sections.get("search"))


def single_run(overrides: Sequence[str]) -> Sweep:
    sweep = _complete(Sweep("train", "--set"), overrides, None)
    if sweep.size != 1 or sweep.search:
        raise InputError("--set: `train` makes one run. Give single values, or use `cnicgan run`.")
    return sweep


def _complete(sweep: Sweep, overrides: Sequence[str], search: Any) -> Sweep:
    search_overrides, pinned = {}, set()
    for override in overrides:
        with blame(f"--set {override}"):
            key, equals, text = override.partition("=")
            if not equals:
                raise InputError("write it as KEY=VALUE, such as steps=100 or seed=[0,1,2].")
            value = _read_yaml(text)
            if key.strip().casefold().startswith("search."):
                search_overrides[key.partition(".")[2]] = value
                continue
            for name, values in _axes({key: value}).items():
                _override(sweep, name, values)
                pinned.add(name)
    with blame(sweep.source):
        if search is not None or search_overrides:
            with blame("search"):
                sweep.search = parse_search(search, search_overrides, pinned, sweep.axes)
        if sweep.size > MAX_RUNS:
            raise InputError(
                f"it has {sweep.size:,} runs, and the limit is {MAX_RUNS:,}. "
                "Shorten an axis, or split the sweep."
            )
    return sweep


def _override(sweep: Sweep, name: str, values: list[Any]) -> None:
    on_grid = len(values) > 1 or name in sweep.axes
    for settings in (sweep.base, *sweep.grids):
        settings.pop(RIVALS.get(name, ""), None)
    if on_grid:
        for axes in sweep.grids:
            axes[name] = values
    else:
        sweep.base[name] = values[0]


def _read_file(file: Path) -> bytes:
    try:
        if file.stat().st_size > MAX_FILE_BYTES:
            raise InputError(f"{file.name} is over the limit of {MAX_FILE_BYTES:,} bytes.")
        return file.read_bytes()
    except OSError as error:
        raise InputError(f"cannot read {file}: {error.strerror}.") from None


def _read_yaml(text: bytes | str) -> Any:
    try:
        return YAML(typ="safe", pure=True).load(text)
    except MarkedYAMLError as error:
        marks = [(error.problem_mark, error.problem), (error.context_mark, error.context)]
        (line, problem), *contexts = [(mark.line + 1, what) for mark, what in marks if mark]
        within = "".join(f" ({what} from line {start})" for start, what in contexts if what)
        mend = "Indent with spaces." if "'\\t'" in str(problem) else "Mend the YAML there."
        raise InputError(f"line {line}: {problem}{within}. {mend}") from None
    except (YAMLError, ValueError, TypeError, RecursionError) as error:
        reason = " ".join(str(error).split())
        raise InputError(f"it is not YAML in UTF-8: {reason}.") from None


def _sections(document: Any) -> dict[str, Any]:
    if not isinstance(document, Mapping):
        raise InputError("a sweep file needs `base:`, `grid:` or both, each followed by settings.")
    known = ("base", "grid", "search", "plugins")
    sections = {choose(key, known, "section"): value for key, value in document.items()}
    if len(sections) < len(document):
        raise InputError("a section is given twice, in two spellings. Remove one.")
    return sections


def _load_plugins(names: Any, sweep_file: Path) -> tuple[Plugin, ...]:
    loaded = []
    with blame("plugins"):
        for name in names if isinstance(names, list) else [names] if names else []:
            file = sweep_file.parent / Path(str(name)).expanduser()
            loaded.append(Plugin.from_bytes(file.name, _read_file(file)))
            load(loaded[-1])
    return tuple(loaded)


def _base(section: Any) -> Settings:
    base = {}
    for name, values in _axes(section).items():
        if len(values) > 1:
            raise InputError(f"{name} has {len(values)} values. Move it under `grid:`.")
        base[name] = values[0]
    return base


def _axes(section: Any) -> Axes:
    if not isinstance(section, Mapping | None):
        raise InputError("it should hold lines such as `seed: 0`, with a space after the colon.")
    axes = {}
    for typed, given in flatten(section or {}):
        name = parse_name(typed)
        if name in axes:
            raise InputError(f"{name} is given twice. Remove one.")
        if given is None or given == []:
            raise InputError(f"{name} is empty. Give it a value, or remove it.")
        several = isinstance(given, list) and (not is_list(name) or isinstance(given[0], list))
        values = [parse_value(name, value) for value in (given if several else [given])]
        axes[name] = list(dict.fromkeys(values))
    return axes
