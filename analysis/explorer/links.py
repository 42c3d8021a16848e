"""Links the run ids in a text to their runs, and a cell with failed seeds to the failures."""

import re
from collections.abc import Container

from markupsafe import Markup

RUN_ID = re.compile(r"(\b[0-9a-f]{16}\b)")
WITH_FAILED_SEEDS = re.compile(r".*\(\d+/\d+\), \d+ failed")
LINK = Markup('<a href="{}">{}</a>')


def linked(text: str, run_ids: Container[str]) -> Markup:
    if WITH_FAILED_SEEDS.fullmatch(text):
        return LINK.format("#view=runs&filter=status%3Dfailed", text)
    return Markup().join(
        LINK.format(f"#view=run&id={piece}", piece) if piece in run_ids else piece
        for piece in RUN_ID.split(text)
    )
