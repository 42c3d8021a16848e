"""How documents and arrays are stored: each with a format version and a checksum."""

import hashlib
import json
from typing import Any

import numpy as np
import safetensors.numpy

from .errors import DamagedFileError, InputError

FORMAT = 1

Document = dict[str, Any]
Arrays = dict[str, np.ndarray]

NOTES = "notes.json"


def dump_document(document: Document) -> bytes:
    """JSON with a line for each top-level key, which is compact and still diffs well."""
    body = {"format": FORMAT, **document}
    body["checksum"] = _checksum(body)
    lines = (f"{json.dumps(key)}: {json.dumps(value)}" for key, value in body.items())
    return ("{\n" + ",\n".join(lines) + "\n}\n").encode()


def load_document(data: bytes) -> Document:
    try:
        body = json.loads(data)
        version = body["format"]
        newer = version > FORMAT
    except (ValueError, KeyError, TypeError) as error:
        raise DamagedFileError(f"it is torn or not ours: {error}") from None
    if newer:
        raise InputError(
            f"it has format version {version}, and this cnicgan reads up to {FORMAT}. "
            "Upgrade cnicgan. Nothing was changed."
        )
    if body.pop("checksum", None) != _checksum(body):
        raise DamagedFileError("it does not match its checksum")
    del body["format"]
    return body


def dump_arrays(arrays: Arrays, notes: Document) -> bytes:
    """A safetensors file. One more array holds a document with `notes`."""
    arrays = {name: np.asarray(array, order="C") for name, array in arrays.items()}
    document = dump_document({"notes": notes, "arrays": _array_checksum(arrays)})
    return safetensors.numpy.save(arrays | {NOTES: np.frombuffer(document, np.uint8)})


def load_arrays(data: bytes) -> tuple[Arrays, Document]:
    try:
        arrays = safetensors.numpy.load(data)
        document = load_document(arrays.pop(NOTES).tobytes())
    except (safetensors.SafetensorError, KeyError) as error:
        raise DamagedFileError(f"it is torn or not ours: {error}") from None
    if document["arrays"] != _array_checksum(arrays):
        raise DamagedFileError("it does not match its checksum")
    return arrays, document["notes"]


def _checksum(body: Document) -> str:
    """Of the content, so that changed line endings or indentation do no harm."""
    return hashlib.sha256(json.dumps(body, sort_keys=True).encode()).hexdigest()[:16]


def _array_checksum(arrays: Arrays) -> str:
    checksum = hashlib.sha256()
    for name, array in sorted(arrays.items()):
        checksum.update(f"{name} {array.dtype} {array.shape}".encode())
        checksum.update(array.tobytes())
    return checksum.hexdigest()[:16]
