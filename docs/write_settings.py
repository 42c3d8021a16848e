"""Writes settings.md from the code: `python docs/write_settings.py`."""

import itertools
import json
from pathlib import Path

from cnicgan.data.catalog import CATALOG
from cnicgan.planning import recipes
from cnicgan.planning.settings import fields

OPENING = """\
# Settings

<!-- Written by write_settings.py. Edit cnicgan/config.py, a part or a recipe instead. -->

Any of these can go under `base:`, on the `grid:`, or after `--set`. Each default is that of the
`compact` recipe, followed by the data sets on which it differs, and by where `best`, `large` and
`literal` differ from it. Other data gets the defaults of [the most similar of these](data.md#defaults).
"""


def describe_defaults(name, general):
    def under(recipe):
        return {
            n: recipes.defaults(recipe, info).get(name, general)
            for n, info in CATALOG.items()
            if n in recipes.TUNED_ON
        }

    def show(value):
        return "none" if value in (None, ()) else json.dumps(value).replace('"', "")

    def differing(values):
        return [f"{dataset} {show(value)}" for dataset, value in values.items() if value != general]

    compact = under("compact")
    parts = [show(general)] * (general in compact.values()) + differing(compact)
    for recipe in ("best", "large", "literal"):
        if (values := under(recipe)) == compact:
            continue
        changed = [f"{n} {show(value)}" for n, value in values.items() if value != compact[n]]
        everywhere = len(set(values.values())) == 1
        parts.append(f"`{recipe}` {show(values['mnist']) if everywhere else ', '.join(changed)}")
    return "; ".join(parts)


def page():
    lines = [OPENING]
    for group, members in itertools.groupby(fields().items(), lambda f: f[0].rpartition(".")[0]):
        lines += [f"## {group or 'The run'}\n", "| setting | meaning | default |", "|---|---|---|"]
        for name, field in members:
            defaults = describe_defaults(name, field.default)
            lines.append(f"| `{name}` | {field.description} | {defaults} |")
        lines.append("")
    return "\n".join(lines)


if __name__ == "__main__":
    Path(__file__).with_name("settings.md").write_text(page(), encoding="utf-8")
