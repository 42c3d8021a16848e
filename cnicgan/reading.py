"""Reads the files that users write, and says where a mistake in them is."""

import itertools
import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from ruamel.yaml import YAML, MappingNode, Node, SafeConstructor, ScalarNode, SequenceNode
from ruamel.yaml.error import MarkedYAMLError, YAMLError

from .errors import InputError, choose

MAX_FILE_BYTES = 1_000_000
# With its aliases written out.
MAX_EXPANDED_CHARACTERS = 4_000_000
TAG = "tag:yaml.org,2002:"


class Typed:
    """A scalar that Python would print otherwise than it was typed, such as `1.10` or `0_1`.

    It may be a number or a name, which only its reader knows. `str` gives what was typed.
    """

    text: str
    value: Any

    def __str__(self) -> str:
        return self.text

    def __repr__(self) -> str:
        return repr(self.value)  # Stored digests of sweep files are made of this.


class _TypedInt(Typed, int):
    pass


class _TypedFloat(Typed, float):
    pass


class _TypedWord(Typed, str):
    """`True` or `FALSE` in a list, since `bool` cannot be subclassed."""


def as_values(given: Any) -> Any:
    """With plain numbers and booleans, at any depth."""
    if isinstance(given, list):
        return list(map(as_values, given))
    if isinstance(given, dict):
        return {key: as_values(value) for key, value in given.items()}
    return given.value if isinstance(given, Typed) else given


def as_names(given: Any) -> Any:
    """With the text that was typed, at any depth."""
    if isinstance(given, list):
        return list(map(as_names, given))
    return given.text if isinstance(given, Typed) else given


class _Constructor(SafeConstructor):
    """Keeps the text of every scalar. Keys and dates are nothing but text."""

    def construct_object(self, node: Node, deep: bool = False) -> Any:
        if not isinstance(node, ScalarNode):
            return super().construct_object(node, deep)
        if node.tag == f"{TAG}timestamp" or re.fullmatch(r"0\d+", node.value):
            return node.value
        value = super().construct_object(node, deep)
        kind = {int: _TypedInt, float: _TypedFloat}.get(type(value))
        return _typed(kind(value), node, value) if kind and str(value) != node.value else value

    def construct_sequence(self, node: SequenceNode, deep: bool = False) -> list[Any]:
        values = super().construct_sequence(node, deep)
        return [
            _typed(_TypedWord(item.value), item, value)
            if isinstance(value, bool) and str(value).lower() != item.value
            else value
            for item, value in zip(node.value, values, strict=True)
        ]

    def flatten_mapping(self, node: MappingNode) -> Any:
        """Every mapping passes through here, also one that is only merged into another."""
        node.value = [(_as_key(key), value) for key, value in node.value]
        return super().flatten_mapping(node)


def _typed(scalar: Typed, node: ScalarNode, value: Any) -> Typed:
    scalar.text, scalar.value = node.value, value
    return scalar


def _as_key(node: Node) -> Node:
    if not isinstance(node, ScalarNode) or node.tag == f"{TAG}merge":
        return node
    return ScalarNode(f"{TAG}str", node.value, node.start_mark, node.end_mark)


def read_yaml_file(file: Path) -> Any:
    # Text pasted from a web page has no-break spaces, which are no spaces to YAML.
    return read_yaml(read_file(file).replace("\N{NO-BREAK SPACE}".encode(), b" "))


def read_file(file: Path, limit: int = MAX_FILE_BYTES) -> bytes:
    try:
        with file.open("rb") as opened:
            content = opened.read(limit + 1)
    except (OSError, ValueError) as error:
        raise InputError(f"cannot read {file}: {getattr(error, 'strerror', error)}.") from None
    if len(content) > limit:
        raise InputError(f"{file.name} is over the limit of {limit:,} bytes.")
    return content


def read_yaml(text: bytes | str) -> Any:
    try:
        yaml = YAML(typ="safe", pure=True)
        yaml.Constructor = _Constructor
        if (root := yaml.compose(text)) is None:
            return None
        _expanded_size(root, {})
        return yaml.constructor.construct_document(root)
    except InputError:
        raise
    except MarkedYAMLError as error:
        marks = [(error.problem_mark, error.problem), (error.context_mark, error.context)]
        (line, problem), *contexts = [(mark.line + 1, what) for mark, what in marks if mark]
        within = "".join(f" ({what} from line {start})" for start, what in contexts if what)
        mend = "Indent with spaces." if "'\\t'" in str(problem) else "Mend the YAML there."
        raise InputError(f"line {line}: {problem}{within}. {mend}") from None
    except (YAMLError, ValueError, TypeError, RecursionError) as error:
        reason = " ".join(str(error).split())
        raise InputError(f"it is not YAML in UTF-8: {reason}.") from None


def sections_of(document: Any, known: Sequence[str]) -> dict[str, Any]:
    if not isinstance(document, Mapping):
        raise InputError(f"it needs sections such as `base:`. Choose from: {', '.join(known)}.")
    sections = {choose(key, known, "section"): value for key, value in document.items()}
    if len(sections) < len(document):
        raise InputError("a section is given twice, in two spellings. Remove one.")
    return sections


def _expanded_size(node: Node, sizes: dict[int, int | None]) -> int:
    """Aliases of aliases grow exponentially, and one inside its own anchor never ends."""
    if isinstance(node, ScalarNode):
        return 1 + len(node.value)
    if id(node) not in sizes:
        sizes[id(node)] = None
        inside = itertools.chain(*node.value) if isinstance(node, MappingNode) else node.value
        sizes[id(node)] = 1 + sum(_expanded_size(child, sizes) for child in inside)
    line, size = node.start_mark.line + 1, sizes[id(node)]
    if size is None:
        raise InputError(f"line {line}: this anchor contains an alias of itself. Remove that.")
    if size > MAX_EXPANDED_CHARACTERS:
        raise InputError(
            f"line {line}: with its aliases written out, this is over the limit of "
            f"{MAX_EXPANDED_CHARACTERS:,} characters."
        )
    return size
