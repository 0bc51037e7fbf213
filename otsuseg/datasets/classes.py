"""Class names as people write them."""

import re
import unicodedata
from collections.abc import Sequence
from enum import StrEnum

from otsuseg.errors import UsageError
from otsuseg.files.text import name_key

_MEANINGS = {
    **dict.fromkeys(
        ("parasitized", "parasitised", "parasite", "parasites", "parasitic", "infected"), "infected"
    ),
    **dict.fromkeys(("positive", "malaria"), "infected"),
    **dict.fromkeys(
        ("uninfected", "noninfected", "notinfected", "healthy", "negative", "normal"), "uninfected"
    ),
    **dict.fromkeys(("unparasitized", "unparasitised", "nonparasitized"), "uninfected"),
}
_PARASITE_WORDS = re.compile(
    r"(?<![a-z])(rings?(?![a-z])|troph|schizont|gameto|plasmodi|falciparum|vivax|ovale|malariae"
    r"|knowlesi)"
)


class Stage(StrEnum):
    """Of a parasite's life in the blood. All but the gametocyte are asexual."""

    RING = "ring"
    TROPHOZOITE = "trophozoite"
    SCHIZONT = "schizont"
    GAMETOCYTE = "gametocyte"


def stage_named(name: str) -> Stage | None:
    """The stage in a name such as `Rings` or `vivax_troph`. A ring is a young trophozoite."""
    signs = (r"(?<![a-z])rings?(?![a-z])", "troph", "schizont", "gameto")
    found = (s for s, sign in zip(Stage, signs, strict=True) if re.search(sign, name.casefold()))
    return next(found, None)


def meaning(name: str) -> str | None:
    """``infected`` or ``uninfected`` for a name that is known to say so."""
    return _MEANINGS.get(re.sub(r"[\s_.-]", "", unicodedata.normalize("NFKC", name).casefold()))


def is_parasite(name: str) -> bool:
    """Whether a class is named as infected, or after a stage or a species."""
    return meaning(name) == "infected" or bool(_PARASITE_WORDS.search(name.casefold()))


def class_key(name: str) -> str:
    """Equal for names of the same class."""
    return meaning(name) or name_key(name)


def positive_class(classes: Sequence[str], named: str | None) -> str | None:
    """The class that counts as infected. Only more than two classes can do without one."""
    wanted = "infected" if named is None else class_key(named)
    found = next((name for name in classes if class_key(name) == wanted), None)
    if found is None and named is not None:
        raise UsageError(f"--positive {named} is not one of the classes {', '.join(classes)}")
    if found is None and len(classes) == 2:
        raise UsageError(
            f"cannot tell which of {classes[0]} and {classes[1]} is infected; "
            "name it with --positive"
        )
    return found


def model_classes(names: Sequence[str], classes: Sequence[str]) -> dict[str, str]:
    """Map a data set's class names to a model's."""
    known = {class_key(name): name for name in classes}
    if strangers := [name for name in names if class_key(name) not in known]:
        raise UsageError(
            f"the model has no class for {', '.join(strangers)}; it knows {', '.join(classes)}"
        )
    return {name: known[class_key(name)] for name in names}
