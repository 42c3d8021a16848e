"""Keeps a sweep that comes back from the trash apart from one that has taken its name."""

import itertools
from collections.abc import Iterator

from cnicgan.storage.folder import ResultsFolder
from cnicgan.storage.trash import Removal
from cnicgan.storage.written import Build


def rename_namesakes(folder: ResultsFolder, removal: Removal) -> Iterator[tuple[str, str]]:
    """Renames them while they are still in the trash. Yields each one's old and new name."""
    removed = ResultsFolder(removal.place / "files")
    present, returning = folder.manifests(), removed.manifests()
    taken = {manifest["name"] for manifest in (*present.values(), *returning.values())}
    for name in sorted({manifest["name"] for manifest in returning.values()}):
        if f"the sweep {name} and " not in removal.note["what"]:
            continue  # `--unneeded` has taken earlier versions of a sweep that stayed.
        old = {file: m for file, m in returning.items() if m["name"] == name}
        new = {file: m for file, m in present.items() if m["name"] == name}
        has_same_text = {m["edition"] for m in old.values()} & {m["edition"] for m in new.values()}
        has_same_runs = {file.name for file in old} == {file.name for file in new}
        if not new or has_same_text or has_same_runs:
            continue
        numbered = (f"{name} ({number})" for number in itertools.count(2))
        taken.add(free := next(other for other in numbered if other not in taken))
        for file in old:
            removed.write(file, (removed.read(file) or {}) | {"name": free})
        if (study := removed.path / "optuna" / f"{name}.db").exists():
            study.rename(study.with_name(f"{free}.db"))
        if (copy := removed.path / "sweeps" / f"{name}.yaml").exists():
            Build(folder.path / "sweeps").write({f"{free}.yaml": copy.read_bytes()})
            copy.unlink()
        yield name, free
