"""The curves of runs, for TensorBoard. They can be made again from the records."""

import io
from contextlib import suppress
from pathlib import Path

from tensorboard.compat.proto.event_pb2 import Event
from tensorboard.summary.writer.record_writer import RecordWriter

from cnicgan.config import Settings
from cnicgan.storage.atomic import write_atomically
from cnicgan.storage.folder import ResultsFolder
from cnicgan.storage.formats import Document

EVENTS_FILE = "events.out.tfevents.cnicgan"


def events_file(folder: ResultsFolder, run_id: str, settings: Settings) -> Path:
    label = f"{Path(settings['dataset']).name}-{settings['method']}-{run_id}"
    return folder.path / "tensorboard" / label / EVENTS_FILE


def export_curves(target: Path, curves: list[Document]) -> None:
    """TensorBoard keeps a file open, so it grows in place. Its events have no time, so the points
    that a resumed run reaches again are the bytes that are there."""
    writer = RecordWriter(file := io.BytesIO())
    writer.write(Event(file_version="brain.Event:2").SerializeToString())
    for point in curves:
        event = Event(step=point["step"])
        for metric in sorted(point.keys() - {"step"}):
            event.summary.value.add(tag=metric, simple_value=point[metric])
        writer.write(event.SerializeToString())
    content, there = file.getvalue(), target.read_bytes() if target.exists() else b""
    if there and content.startswith(there):
        with suppress(OSError), target.open("ab") as growing:  # The next point makes up for it.
            growing.write(content[len(there) :])
    elif curves and not there.startswith(content):
        write_atomically(target, content)
