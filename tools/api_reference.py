"""Write docs/api.md from the docstrings: python tools/api_reference.py"""

import inspect
import re
from importlib import import_module
from pathlib import Path

import otsuseg

PAGE = Path(__file__).parents[1] / "docs/api.md"
RESULTS = {
    "workflows.count.result": ["CountResult"],
    "workflows.correct": ["CorrectResult"],
    "workflows.teach": ["TeachResult"],
    "workflows.predict": ["Verdicts"],
    "inference.ensemble": ["Verdict"],
    "workflows.explain": ["ExplainResult"],
    "workflows.segment": ["SegmentResult"],
    "workflows.validate": ["ValidateResult"],
    "workflows.results": ["Result"],
}
# None stands for all of a package's public names.
PARTS = {
    "smears": None,
    "segmentation": None,
    "images": ["read_image", "read_mask", "find_images"],
    "inference": ["load_classifier"],
    "errors": ["OtsusegError", "UsageError", "ImageError"],
}


def members(module, names):
    module = import_module(f"otsuseg.{module}")
    found = (getattr(module, name) for name in names or module.__all__)
    return [member for member in found if callable(member)]


def entry(member, prefix=""):
    lines = [f"### {prefix}{member.__name__}"]
    if inspect.isfunction(member):
        lines.append(f"`{member.__name__}{call(member)}`")
    lines += map(paragraph, (inspect.getdoc(member) or "").replace("``", "`").split("\n\n"))
    own = vars(member).items() if inspect.isclass(member) else ()
    extras = [
        f"- `{name}{call(part) if callable(part) else ''}`: {' '.join(part.__doc__.split())}"
        for name, part in own
        if name[0] != "_"
        and (inspect.isfunction(part) or isinstance(part, property))
        and part.__doc__
    ]
    return "\n\n".join(filter(None, [*lines, "\n".join(extras)]))


def call(function):
    """Without annotations, whose text differs between versions of Python."""
    given = inspect.signature(function).parameters.values()
    plain = [each.replace(annotation=each.empty) for each in given if each.name != "self"]
    return re.sub(r"<\S+: ('\w+')>", r"\1", str(inspect.Signature(plain)))


def paragraph(text):
    if text.startswith(">>>"):
        return f"```pycon\n{text}\n```"
    if text.startswith(("Args:", "Attributes:")):
        items = re.split(r"\n {4}(?=\S)", text)[1:]
        pairs = (" ".join(item.split()).split(": ", 1) for item in items)
        return "\n".join(
            f"- `{names.replace(', ', '`, `')}`: {meaning}" for names, meaning in pairs
        )
    return text


def reference():
    sections = {
        "Commands": [entry(getattr(otsuseg, name), "otsuseg.") for name in otsuseg.COMMANDS],
        "Their results": [entry(m) for pair in RESULTS.items() for m in members(*pair)],
        **{f"otsuseg.{name}": list(map(entry, members(name, own))) for name, own in PARTS.items()},
    }
    start = (
        "# Python reference\n\n`python tools/api_reference.py` makes this page from the docstrings."
    )
    parts = ("\n\n".join([f"## {title}", *entries]) for title, entries in sections.items())
    return "\n\n".join([start, *parts]) + "\n"


if __name__ == "__main__":
    PAGE.write_text(reference(), encoding="utf-8")
