"""What the folders say of the splits, where a table gives the labels."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from functools import cache
from pathlib import Path

from ..errors import plain
from ..names import UNLABELED
from .classes import class_name
from .listing import Said, Unused
from .splits import REST, TOP, hints_at_a_test, role_of, unfitness_for_training

Place = tuple[str, ...]
"""A folder, by its path below that of the data set."""


class TableFolders:
    def __init__(self, folder: Path, files: Sequence[Path], classes: Mapping[Path, str]) -> None:
        self.places = {file: file.parts[len(folder.parts) : -1] for file in files}
        self.classes = classes
        self.held: dict[Place, set[str]] = defaultdict(set)
        for place, label in {(self.places[file], label) for file, label in classes.items()}:
            for parent in _down_to(place):
                self.held[parent].add(plain(label))
        # Files at the top that have no labels may be no images at all, but a README, say.
        self.occupied = set(self.places.values()) - {()} | {self.places[file] for file in classes}
        # These hold everything, so they tell no images apart.
        self.wrappers = set(_down_to(_shared(self.occupied)))

    def splits(self, in_column: Mapping[Path, str], said: Said) -> dict[Path, str]:
        """A file's split is what the column says, or else the outermost folder that is one."""
        outermost = self._outermost(said)
        by_place = {
            place: (_typed(split, said) or split[-1]) if split else REST
            for place, split in outermost.items()
        }
        names = set(by_place.values()) - {REST}
        training = {name for name in names if role_of(name) == "train"}
        has_training = said.splits[0] in names if said.splits else training and names - training
        training -= set(said.splits[1:] if said.splits else ())
        if in_column or not has_training:
            by_place = {p: REST if name in training else name for p, name in by_place.items()}
        else:
            # Any other folder is a split too if it has labels, or if the user has named the splits.
            beside = _shared({place[:-1] for place in outermost.values() if place})
            for place in (place for place, name in by_place.items() if name == REST):
                top = place[: len(_shared({place, beside})) + 1]
                if top != beside[: len(top)] and (said.splits or self.held.get(top)):
                    by_place[place] = UNLABELED if class_name(top[-1]) == UNLABELED else top[-1]
        return {file: in_column.get(file) or by_place[place] for file, place in self.places.items()}

    def doubts(self, trained: Sequence[Path], in_column: Mapping[Path, str]) -> list[Unused]:
        """The folders that would be trained on, though their names or classes suggest a split."""
        places = {
            parent for place in {self.places[f] for f in trained} for parent in _down_to(place)
        }
        suspects = [p for p in sorted(places) if self._may_be_split(p) and hints_at_a_test(p[-1])]
        suspects += self._sharing_a_class([f for f in trained if f in self.classes], in_column)
        namesakes = Counter(place[-1] for place in set(suspects))

        def as_splits(place: Place) -> tuple[str, ...]:
            """`cat/holdout` and `dog/holdout` would be one split."""
            name = place[-1] if namesakes[place[-1]] > 1 else "/".join(place)
            return (TOP, name) * bool(self.held.get(place) and not in_column)

        return [
            Unused(f"the folder {'/'.join(place)}", True, as_splits(place))
            for place in dict.fromkeys(suspects)
        ]

    def merged(self, trained: Sequence[Path]) -> tuple[str, ...]:
        places = {self.places[file] for file in trained} & self.occupied
        return tuple(sorted("/".join(place) or TOP for place in places)) * (len(places) > 1)

    def _sharing_a_class(self, files: list[Path], in_column: Mapping[Path, str]) -> list[Place]:
        """The folders with a class that also lies beside them, loose or in a likelier training set."""
        seen, held = defaultdict[Place, set[str]](set), defaultdict[Place, set[str]](set)
        sizes, unmarked = Counter[Place](), set[Place]()
        heaps = set(filter(_in_heap, self.occupied))
        for file in (file for file in files if self.places[file] not in heaps):
            seen[self.places[file]].add(self.classes[file])
            for place in _down_to(self.places[file]):
                held[place].add(self.classes[file])
                sizes[place] += 1
                if file not in in_column:
                    unmarked.add(place)

        def order(place: Place) -> tuple[int, bool, int, int]:
            unfitness = unfitness_for_training(place[-1])
            return len(place), self._may_be_split(place), unfitness, -sizes[place]

        sharing = []
        for place in sorted(sizes, key=order):
            if held[place] & seen[place[:-1]] and place in unmarked and self._may_be_split(place):
                sharing.append(place)
            seen[place[:-1]] |= held[place]
        return sharing

    def _may_be_split(self, place: Place) -> bool:
        """Not if the table gives all its images the folder's name, as with `train` or `test_tube`."""
        is_class = self.held.get(place) == {plain(place[-1])}
        return not (is_class or place in self.wrappers or _in_heap(place))

    def _outermost(self, said: Said) -> dict[Place, Place]:
        """For each folder, the split that it lies in. One that the user has named comes first."""
        places = set(self.places.values())
        candidates = {p for place in places for p in _down_to(place) if self._may_be_split(p)}
        # Beside a folder for training, a word of a name is enough, as in `seg_test`.
        loosely = {p[:-1] for p in candidates if role_of(p[-1]) == "train"}

        @cache
        def is_split(place: Place) -> bool:
            role = role_of(place[-1], exactly=place[:-1] not in loosely)
            return bool(_typed(place, said) or (role and place in candidates))

        typed = {place for place in candidates if _typed(place, said)}
        ways = {place: _down_to(place) for place in places}
        return {
            place: next(filter(is_split, [*filter(typed.__contains__, way), *way]), ())
            for place, way in ways.items()
        }


def _typed(place: Place, said: Said) -> str | None:
    """The name in the setting `splits` that the folder's path ends in."""
    ends = {plain("/".join(place[start:])) for start in range(len(place))}
    return next((name for name in said.splits or () if plain(name) in ends), None)


def _in_heap(place: Place) -> bool:
    return UNLABELED in map(class_name, place)


def _down_to(place: Place) -> list[Place]:
    return [place[: depth + 1] for depth in range(len(place))]


def _shared(places: set[Place]) -> Place:
    """The deepest folder that holds them all."""
    first, last = min(places, default=()), max(places, default=())
    return max((p for p in _down_to(first) if p == last[: len(p)]), default=())
