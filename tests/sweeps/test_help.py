import typer

from cnicgan_sweeps.cli import app
from cnicgan_sweeps.cli.overview import GROUPS


def test_help_gives_every_command_one_whole_line_in_a_group(cli, monkeypatch):
    monkeypatch.setenv("COLUMNS", "80")
    shown = [line.split(maxsplit=1) for line in cli("--help")[1].splitlines()]
    lines = {name: line for group in GROUPS.values() for name, line in group.items()}
    assert lines.keys() == typer.main.get_command(app).commands.keys()
    assert [name for name, line in lines.items() if [name, line] not in shown] == []
