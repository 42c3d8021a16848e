"""How documents and arrays are stored: each with a format version and a checksum."""

import codecs
import hashlib
import json
from pathlib import Path
from typing import Any

import numpy as np
import safetensors.numpy

from ..errors import DamagedFileError, FolderError

FORMAT = 1

Document = dict[str, Any]
Arrays = dict[str, np.ndarray]

NOTES = "notes.json"


def dump_document(document: Document) -> bytes:
    """JSON with a line for each top-level key, which is compact and still diffs well."""
    body = {"format": FORMAT, **document}
    lines = "".join(f"{json.dumps(key)}: {json.dumps(value)},\n" for key, value in body.items())
    head = ("{\n" + lines).encode()
    return head + b'"checksum": "%s"\n}\n' % _checksum(_squeezed(head))


def is_intact(data: bytes) -> bool:
    """Whether this is a whole document of the current format. Far quicker than loading it."""
    head, _, tail = _squeezed(data).rpartition(b'"checksum":')
    return head.startswith(b'{"format":%d,' % FORMAT) and tail == b'"%s"}' % _checksum(head)


def looks_like_a_document(head: bytes) -> bool:
    """Whole or not: a power cut may have cut it short, or zeroed it."""
    start = _squeezed(head)
    return start.startswith((b'{"format":', b"\0")) or b'{"format":'.startswith(start)


def load_document(data: bytes) -> Document:
    try:
        body = json.loads(data)
        version = body["format"]
        newer = version > FORMAT
    except (ValueError, KeyError, TypeError) as error:
        raise DamagedFileError(f"it is torn or not ours: {error}") from None
    if newer:
        raise FolderError(
            f"it has format version {version}, and this cnicgan reads up to {FORMAT}. "
            "Upgrade cnicgan. Nothing was changed."
        )
    if not is_intact(data):
        raise DamagedFileError("it does not match its checksum")
    del body["format"], body["checksum"]
    return body


def dump_arrays(arrays: Arrays, notes: Document) -> bytes:
    """A safetensors file. One more array holds a document with `notes`."""
    arrays = {name: np.asarray(array, order="C") for name, array in arrays.items()}
    document = dump_document({"notes": notes, "arrays": array_checksum(arrays)})
    return safetensors.numpy.save(arrays | {NOTES: np.frombuffer(document, np.uint8)})


def load_arrays(data: bytes) -> tuple[Arrays, Document]:
    try:
        arrays = safetensors.numpy.load(data)
        document = load_document(arrays.pop(NOTES).tobytes())
    except (safetensors.SafetensorError, KeyError) as error:
        raise DamagedFileError(f"it is torn or not ours: {error}") from None
    if document["arrays"] != array_checksum(arrays):
        raise DamagedFileError("it does not match its checksum")
    return arrays, document["notes"]


def has_its_length(arrays: Path) -> bool:
    """Whether the file is as long as its header says."""
    try:
        with safetensors.safe_open(arrays, "numpy"):
            return True
    except (safetensors.SafetensorError, OSError):
        return False


def _squeezed(data: bytes) -> bytes:
    """Without what an editor or git may change: line endings, indentation, a byte-order mark."""
    return data.removeprefix(codecs.BOM_UTF8).translate(None, b" \t\r\n")


def _checksum(data: bytes) -> bytes:
    return hashlib.sha256(data).hexdigest()[:16].encode()


def array_checksum(arrays: Arrays) -> str:
    checksum = hashlib.sha256()
    for name, array in sorted(arrays.items()):
        checksum.update(f"{name} {array.dtype} {array.shape}".encode())
        checksum.update(array.tobytes())
    return checksum.hexdigest()[:16]
