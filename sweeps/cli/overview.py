"""The list of commands in `cnicgan --help`."""

from typing import Any

from typer.core import TyperGroup

GROUPS = {
    "Your images": {
        "fit": "Train a classifier and a generator on your images.",
        "predict": "Classify images with a model.",
        "sample": "Generate images with a model.",
    },
    "Run experiments": {
        "run": "Train a sweep on Ray, and write its report.",
        "plan": "List a sweep's runs, and estimate their cost.",
        "train": "Train one run, without Ray.",
        "status": "Show what is done, running and failed.",
        "cancel": "Stop some runs of a running sweep.",
    },
    "Read the results": {
        "report": "Write the tables, the figures and the page.",
        "compare": "Compare the values of a setting, paired by seed.",
        "evaluate": "Add metrics to finished runs.",
    },
    "Tidy up": {
        "remove": "Move sweeps or runs to the trash.",
        "restore": "Undo a removal.",
        "trash": "List the trash, or empty it.",
    },
    "Set up a machine": {
        "prepare": "Download the data that a sweep needs.",
        "check": "Test that a machine or a cluster can train.",
    },
}


class GroupedCommands(TyperGroup):
    def format_commands(self, ctx: Any, formatter: Any) -> None:
        width = max(map(len, self.commands))
        for title, lines in GROUPS.items():
            with formatter.section(title):
                formatter.write_dl([(name.ljust(width), line) for name, line in lines.items()])
