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
`compact` recipe, followed by the data sets on which it differs.
[The recipes' files](../cnicgan/planning/recipes) have the others.
"""


def describe_defaults(name, general):
    def show(value):
        return (
            "none" if value in (None, ()) else json.dumps(value, separators=",:").replace('"', "")
        )

    values = {
        n: recipes.defaults("compact", CATALOG[n]).get(name, general) for n in recipes.TUNED_ON
    }
    usual = max(values.values(), key=list(values.values()).count)
    differing = (f"{dataset} {show(value)}" for dataset, value in values.items() if value != usual)
    return "; ".join([show(usual), *differing])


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
