import re
import runpy
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]


def test_the_reference_follows_the_docstrings():
    tool = runpy.run_path(str(ROOT / "tools/api_reference.py"))
    current = tool["PAGE"].read_text(encoding="utf-8") == tool["reference"]()
    assert current, "run python tools/api_reference.py"


@pytest.mark.parametrize(
    "page", [*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")], ids=lambda p: p.name
)
def test_every_link_leads_somewhere(page):
    for name, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
        target = page.parent / name if name else page
        assert target.exists(), name
        titles = re.findall(r"^#+ (.*)", target.read_text("utf-8"), re.M) if anchor else ()
        anchors = [re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in titles]
        anchors += (
            re.findall(r'<a (?:id|name)="(.*?)"', target.read_text("utf-8")) if anchor else []
        )
        assert anchor in ["", *anchors], f"{name}#{anchor}"
