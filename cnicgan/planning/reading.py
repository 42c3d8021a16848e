"""Reads the files that users write, and says where a mistake in them is."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from ruamel.yaml import YAML
from ruamel.yaml.error import MarkedYAMLError, YAMLError

from ..errors import InputError, choose

MAX_FILE_BYTES = 1_000_000


def read_yaml_file(file: Path) -> Any:
    # Text pasted from a web page has no-break spaces, which are no spaces to YAML.
    return read_yaml(read_file(file).replace("\N{NO-BREAK SPACE}".encode(), b" "))


def read_file(file: Path) -> bytes:
    try:
        if file.stat().st_size > MAX_FILE_BYTES:
            raise InputError(f"{file.name} is over the limit of {MAX_FILE_BYTES:,} bytes.")
        return file.read_bytes()
    except OSError as error:
        raise InputError(f"cannot read {file}: {error.strerror}.") from None


def read_yaml(text: bytes | str) -> Any:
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


def sections_of(document: Any, known: Sequence[str]) -> dict[str, Any]:
    if not isinstance(document, Mapping):
        raise InputError(f"it needs sections such as `base:`. Choose from: {', '.join(known)}.")
    sections = {choose(key, known, "section"): value for key, value in document.items()}
    if len(sections) < len(document):
        raise InputError("a section is given twice, in two spellings. Remove one.")
    return sections
