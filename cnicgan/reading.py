"""Reads the files that users write, and says where a mistake in them is."""

import itertools
import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from ruamel.yaml import YAML, MappingNode, Node, ScalarNode
from ruamel.yaml.error import MarkedYAMLError, YAMLError

from .errors import InputError, choose

MAX_FILE_BYTES = 1_000_000
# With its aliases written out.
MAX_EXPANDED_CHARACTERS = 4_000_000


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
        if re.fullmatch(r"0\d+", node.value):  # A name such as 001, which as a number is another's.
            node.tag = "tag:yaml.org,2002:str"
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
