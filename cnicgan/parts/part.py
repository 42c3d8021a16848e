"""What every kind of part has."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any, ClassVar

from pydantic.fields import FieldInfo

from ..config import Group, RunConfig, fields_of

if TYPE_CHECKING:
    from .contracts import Method
    from .dependencies import Dependencies


class Part:
    kind: ClassVar[str]
    hooks: ClassVar[tuple[str, ...]] = ()
    """The methods that a part of this kind has to define."""

    name: str
    revision: int | str = 1
    """Raise it with any change of code that alters results. A user's part has its code's hash."""
    dependencies: "Dependencies | None" = None
    """What the revision of a user's part is made from."""
    group: str = ""
    """The name under which sweep files give `Settings`."""
    Settings: type[Group] = Group
    files: Sequence[str] = ()
    """The files and folders that it reads, by their path from the file that defines it."""
    ignores: Sequence[str] = ()
    """The variables, environment variables, files and folders that do not matter to its results."""
    uses: Sequence[str] = ()
    """The settings that it reads from `config`, where its runs would otherwise not have them."""
    fits_weights_of: Sequence[str] = ()
    """Other revisions, whose networks compute what this one's do."""
    sees_hidden_labels: bool = False
    """A method or an objective that does is a ceiling for the others, and is marked as one."""
    can_be_replayed: bool = False
    """Whether its steps may be captured as CUDA graphs: then they depend on tensors alone."""

    def check(self, config: RunConfig) -> None:
        """Raise InputError for settings that this part cannot work with."""

    def reads(self, settings: Mapping[str, Any], method: "Method") -> set[str]:
        """The settings that its jobs get to see. They enter those jobs' ids."""
        return {*self.settings_fields(), *self.uses}

    def idle(self, settings: Mapping[str, Any]) -> set[str]:
        """Those of its settings that another of its settings has switched off."""
        return set()

    def settings_in(self, config: RunConfig) -> Any:
        return config.groups.get(self.group) or getattr(config, self.group, Group())

    def settings_groups(self) -> dict[str, type[Group]]:
        return {self.group: self.Settings}

    def settings_fields(self) -> dict[str, FieldInfo]:
        """By dotted name."""
        groups = (fields_of(group, f"{name}.") for name, group in self.settings_groups().items())
        return {name: field for group in groups for name, field in group.items()}
