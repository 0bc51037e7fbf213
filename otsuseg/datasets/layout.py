"""Which of a picture's folders names its class, and which its side of a split."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterable

from otsuseg.datasets.classes import is_parasite, meaning
from otsuseg.errors import few

Folder = tuple[str, ...]
"""The names on the way down from a data set's root."""

SUBSETS = {
    **dict.fromkeys(("train", "training"), "train"),
    **dict.fromkeys(("val", "valid", "validation"), "validation"),
    **dict.fromkeys(("test", "testing"), "test"),
}
_SUBSET_WORD = re.compile(
    rf"(?<![a-z])({'|'.join(SUBSETS)})(?:set|data|dataset|images|cells|split)?(?![a-z])"
)


class Layout:
    """``folders`` are those that hold pictures."""

    def __init__(self, folders: Collection[Folder]) -> None:
        self._children: dict[Folder, set[str]] = defaultdict(set)
        for folder in folders:
            for depth in range(len(folder)):
                self._children[folder[:depth]].add(folder[depth])
        self._subsets = {
            (*parent, name): subset
            for parent, names in self._children.items()
            for name, subset in _subsets_among(names).items()
        }
        self._classes = {folder: self._class_folder(folder) for folder in folders}

    def label(self, folder: Folder) -> str | None:
        return (self._classes[folder] or (None,))[-1]

    def subset(self, folder: Folder) -> str | None:
        ways = (folder[:depth] for depth in range(len(folder), 0, -1))
        return next((self._subsets[way] for way in ways if way in self._subsets), None)

    def doubts(self) -> list[str]:
        """A note if the level below the classes would do as well."""
        classes = set(filter(None, self._classes.values()))
        if len(inner := self._recurring(classes)) < 2 or _rank(way[-1] for way in classes) > 1:
            return []
        names = few(sorted({way[-1] for way in classes}))
        return [
            f"The classes are {names}. If {few(sorted(inner))} were meant, "
            "give a CSV file with file, label and patient columns."
        ]

    def _class_folder(self, folder: Folder) -> Folder:
        """The first one on the way that does not merely hold classes."""
        for depth in range(1, len(folder) + 1):
            way = folder[:depth]
            if meaning(way[-1]) or not (way in self._subsets or self._holds_classes(way)):
                return way
        return ()

    def _holds_classes(self, way: Folder) -> bool:
        level, inner = self._children[way[:-1]], self._children.get(way, set())
        siblings = level - {way[-1]}
        if not inner or not siblings or inner & siblings or any(map(meaning, inner)):
            return bool(inner)
        # Patients that hold classes look just like classes that hold patients, but for the names.
        recurring = self._recurring({(*way[:-1], name) for name in level})
        return len(recurring) > 1 and _rank(recurring) > _rank(level)

    def _recurring(self, ways: Iterable[Folder]) -> set[str]:
        """The names of subfolders that several of these folders have."""
        names: set[str] = set()
        repeated: set[str] = set()
        for way in ways:
            inner = self._children.get(way, set())
            repeated |= (names & inner) - SUBSETS.keys()
            names |= inner
        return repeated


def _rank(names: Iterable[str]) -> int:
    """How much they sound like classes: 2 if one is known to be, and 0 if all are numbered."""
    names = list(names)
    if any(meaning(name) or is_parasite(name) for name in names):
        return 2
    return int(not all(re.search(r"\d", name) for name in names))


def _subsets_among(names: Iterable[str]) -> dict[str, str]:
    """A longer name such as ``test_set`` counts only beside another side: it may be a patient."""
    words = {name: _SUBSET_WORD.findall(name.casefold()) for name in names}
    sides = {name: SUBSETS[found[0]] for name, found in words.items() if len(found) == 1}
    if len(set(sides.values())) > 1:
        return sides
    return {name: side for name, side in sides.items() if name.casefold() in SUBSETS}
