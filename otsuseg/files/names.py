"""Users' names as the names of files."""

import re
from collections import Counter
from collections.abc import Container, Iterable, Sequence
from pathlib import Path, PurePath, PurePosixPath

from otsuseg.files.text import name_key

_DEVICES = r"(con|prn|aux|nul|com\d|lpt\d)(\..*)?"
_LONGEST_NAME_BYTES = 100


def file_names(names: Iterable[str], *, reserved: str = "(?!)") -> list[str]:
    """Give each name a form that any file system takes, distinct even where case is ignored."""
    given, taken = [], set()
    for name in names:
        plain = re.sub(r'[<>:"/\\|?*\x00-\x1f_]+', "_", name)
        plain = plain.encode(errors="replace")[:_LONGEST_NAME_BYTES].decode(errors="ignore")
        plain = plain.replace("?", "_").strip(" ._") or "unnamed"
        candidate, copy = plain, 1
        while name_key(candidate) in taken or re.fullmatch(f"(?i){_DEVICES}|{reserved}", candidate):
            copy += 1
            candidate = f"{copy}-{plain}"
        taken.add(name_key(candidate))
        given.append(candidate)
    return given


def file_stems(names: Sequence[str]) -> list[str]:
    """Likewise without their suffixes, except where those alone tell two names apart."""
    stems = [name.removesuffix(PurePosixPath(name).suffix) for name in names]
    uses = Counter(stems)
    pairs = zip(names, stems, strict=True)
    return file_names(stem if uses[stem] == 1 else name for name, stem in pairs)


def short_names(paths: Sequence[Path]) -> dict[Path, str]:
    """Name each path by the fewest of its last parts that tell it from the others."""
    own = {path: endings(path) for path in paths}
    uses = Counter(ending for each in own.values() for ending in each)
    return {path: next((e for e in each if uses[e] == 1), each[-1]) for path, each in own.items()}


def endings(path: PurePath) -> list[str]:
    """`a/b/c` gives `c`, `b/c` and `a/b/c`."""
    return ["/".join(path.parts[-n:]) for n in range(1, len(path.parts) + 1)]


def path_key(text: str) -> str:
    """Equal for two spellings of a path in a table."""
    return name_key(str(PurePosixPath(text.replace("\\", "/"))))


def listed_as(path: PurePath, keys: Container[str]) -> str:
    """The `path_key` that names a file, or "". The longest decides, since cameras reuse names."""
    own = (name_key(ending) for ending in (*reversed(endings(path)), path.stem))
    return next((key for key in own if key in keys), "")
