"""The curves of finished runs, for TensorBoard. They can be made again from the records."""

import io
import time
from pathlib import Path

from tensorboard.compat.proto.event_pb2 import Event
from tensorboard.summary.writer.record_writer import RecordWriter

from cnicgan.storage.atomic import write_atomically
from cnicgan.storage.folder import ResultsFolder
from cnicgan.storage.formats import Document

EVENTS_FILE = "events.out.tfevents.cnicgan"


def export_curves(folder: ResultsFolder, record: Document) -> None:
    """One TensorBoard run for each finished run."""
    settings = record["settings"]
    label = f"{Path(settings['dataset']).name}-{settings['method']}-{record['run_id']}"
    target = folder.path / "tensorboard" / label / EVENTS_FILE
    if record["status"] != "done" or not record["curves"] or target.exists():
        return
    file, now = io.BytesIO(), time.time()
    writer = RecordWriter(file)
    writer.write(Event(wall_time=now, file_version="brain.Event:2").SerializeToString())
    for point in record["curves"]:
        event = Event(wall_time=now, step=point["step"])
        for metric in point.keys() - {"step"}:
            event.summary.value.add(tag=metric, simple_value=point[metric])
        writer.write(event.SerializeToString())
    write_atomically(target, file.getvalue())
