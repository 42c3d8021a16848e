"""The runs' samples: in the page as far as they fit, and then beside it."""

import base64
from contextlib import suppress

from cnicgan.storage.folder import LATEST_SAMPLES, SAMPLES, ResultsFolder
from cnicgan.storage.written import Build

# With no more than this in it, the page can still be mailed.
MOST_EMBEDDED_BYTES = 4_000_000


class Samples:
    def __init__(self, folder: ResultsFolder, report: Build) -> None:
        self.folder, self.report, self.room = folder, report, MOST_EMBEDDED_BYTES
        self.copies: dict[str, bytes] = {}
        self.kept: set[str] = set()
        """Copies that an earlier report has made."""

    def address_of(self, run_id: str, state: str) -> str | None:
        file = self.folder.place(run_id) / (SAMPLES if state == "done" else LATEST_SAMPLES)
        with suppress(OSError):
            size = file.stat().st_size
            self.room -= size
            # Those of a running run would leave a new copy behind at each renewal.
            if self.room >= 0 or state == "running":
                return f"data:image/png;base64,{base64.b64encode(file.read_bytes()).decode()}"
            # The size tells one picture of a run from another, without reading thousands of them.
            name = f"samples/{run_id}-{size}.png"
            if name in self.report.checksums and (self.report.place / name).is_file():
                self.kept.add(name)
            else:
                self.copies[name] = file.read_bytes()
            return name
        return None
