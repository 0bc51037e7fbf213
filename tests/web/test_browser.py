"""The flows in headless Chromium and Firefox, by real keys, clicks and touches."""

import re
import shutil
import zipfile

import numpy as np
import pytest

from otsuseg.datasets.drawn import draw_cell, draw_field
from otsuseg.files import read_table
from otsuseg.images import encode_png

playwright = pytest.importorskip("playwright.sync_api")
expect = playwright.expect
TOKEN = "a-token-for-the-tests"
PHONE = {"viewport": {"width": 360, "height": 740}, "has_touch": True}
# Playwright gets no downloads, dropped folders or touches through to Firefox.
only_chromium = pytest.mark.parametrize("browser", ["chromium"], indirect=True)


@pytest.fixture(scope="module")
def server(start_server):
    return start_server("--token", TOKEN)


@pytest.fixture(scope="module")
def driver():
    expect.set_options(timeout=30_000)
    with playwright.sync_playwright() as driver:
        yield driver


@pytest.fixture(scope="module", params=["chromium", "firefox"])
def browser(request, driver):
    names = (request.param, f"{request.param}-esr", f"{request.param}-browser")
    if not (program := next(filter(None, map(shutil.which, names)), None)):
        pytest.skip(f"there is no {request.param} on PATH")
    # This channel speaks WebDriver BiDi, so the distribution's own Firefox will do.
    options = (
        {"channel": "moz-firefox"} if request.param == "firefox" else {"args": ["--disable-gpu"]}
    )
    with getattr(driver, request.param).launch(executable_path=program, **options) as browser:
        yield browser


@pytest.fixture
def visit(browser, server):
    """Open the page as a new visitor. No script may fail, or ask anything of another address."""
    problems, own = [], (server.url.partition("#")[0], "data:", "blob:")

    def watched(page):
        page.on("pageerror", lambda error: problems.append(error))
        page.on("console", lambda line: "Policy" in line.text and problems.append(line.text))
        page.on("request", lambda asked: asked.url.startswith(own) or problems.append(asked.url))
        page.on("filechooser", lambda chooser: None)  # Keeps the system's own dialog shut.
        page.on("dialog", lambda dialog: dialog.accept())
        return page

    def visit(url=server.visitors_url, context=None, **options):
        options = {"viewport": {"width": 1280, "height": 900}} | options
        page = watched((context or browser.new_context(**options)).new_page())
        page.goto(url)
        return page

    yield visit
    for context in browser.contexts:
        context.close()
    assert not problems


@pytest.fixture
def choose(tmp_path):
    def choose(page, button, files):
        for name, content in files.items():
            (tmp_path / name).write_bytes(content)
        page.click(button)
        page.set_input_files("#picker", [tmp_path / name for name in files])

    return choose


@pytest.fixture
def open_sample(visit, choose, fields):
    """A page on a new sample of two fields, with four flagged cells."""

    def open_sample(**options):
        page = visit(**options)
        choose(page, "#home-choose", {"a.png": fields[0].png, "b.png": fields[1].png})
        expect(page.locator("#confirm")).to_have_text("Confirm 4 infected")
        expect(page.locator("#confirm")).to_be_enabled()
        return page

    return open_sample


def click_in_photo(page, x, y):
    expect(page.locator("#marks g").first).to_be_attached()
    page.locator("#viewer").scroll_into_view_if_needed()
    on_screen = "(svg, [x, y]) => new DOMPoint(x, y).matrixTransform(svg.getScreenCTM()).toJSON()"
    point = page.locator("#viewer").evaluate(on_screen, [x, y])
    page.mouse.click(point["x"], point["y"])


def empty_place(field):
    places = ((x, y) for x in range(100, 540, 10) for y in range(100, 380, 10))
    return max(places, key=lambda p: min(abs(complex(*p) - complex(c.x, c.y)) for c in field.cells))


def stored(page):
    return page.evaluate(
        "fetch(`api/${location.hash.split('/', 3).slice(1).join('/')}`).then((r) => r.json())"
    )


def downloaded(page, click):
    with page.expect_download() as download:
        click()
    return download.value.path()


def test_review_by_keyboard(open_sample):
    page = open_sample()
    tiles, shown = page.locator(".tile"), page.locator("#selection")
    page.locator(".result summary").focus()
    page.keyboard.press("Tab")
    expect(tiles.nth(0).locator(".look")).to_be_focused()
    first = stored(page)["gallery"][:4]
    for cell, key in zip(first, ("u", "g", "r", "x"), strict=True):
        expect(shown).to_contain_text(f"Cell {cell['number']}:")
        page.keyboard.press(key)
    expect(page.locator("#looked-at")).to_contain_text("4 of")
    captions = ["Uninfected✓", "Gametocyte✓", "Ring✓", "Not a cell✓"]
    expect(page.locator(".tile .caption", has_text="✓")).to_have_text(captions)
    page.keyboard.press("Control+z")
    expect(page.locator("#looked-at")).to_contain_text("3 of")
    expect(tiles.nth(3).locator(".look")).to_be_focused()
    page.keyboard.press("Space")
    page.click("#zoom-in")
    page.keyboard.press("w")
    expect(tiles.nth(4)).to_contain_text("White cell✓")
    page.click("#confirm")
    expect(page.locator("#review-state")).to_have_text("✓ Reviewed")
    labels = {(c["field"], c["number"]): c["stage"] or c["label"] for c in stored(page)["gallery"]}
    expected = ["uninfected", "gametocyte", "ring", first[3]["label"]]
    assert [labels[cell["field"], cell["number"]] for cell in first] == expected
    page.click("#withdraw")
    expect(page.locator("#review-state")).to_have_text("Unreviewed")


def test_the_outline_decides_and_an_added_cell_is_undone(open_sample, fields):
    page = open_sample()
    red = int(page.inner_text("#red"))
    field = page.evaluate("fetch(`api/${location.hash.slice(2)}/fields/1`).then((r) => r.json())")
    reach = [
        (np.hypot(x - c["x"], y - c["y"]) / c["radius"], c, x, y)
        for c in field["cells"]
        if c["label"] == "uninfected"
        for x, y in c["outline"]
    ]
    _, cell, x, y = max(reach, key=lambda entry: entry[0])
    click_in_photo(page, x + (cell["x"] - x) * 0.06, y + (cell["y"] - y) * 0.06)
    expect(page.locator("#selection")).to_contain_text(f"Cell {cell['number']}:")
    click_in_photo(page, *empty_place(fields[0]))
    expect(page.locator("#cursor circle").first).to_be_attached()
    page.keyboard.press("i")
    expect(page.locator("#red")).to_have_text(str(red + 1))
    page.click("#ask-why")
    expect(page.locator("#why")).to_contain_text("The model calls this cell")
    page.keyboard.press("Escape")
    page.click("#undo")
    expect(page.locator("#red")).to_have_text(str(red))


def test_a_tab_that_is_out_of_date_confirms_nothing(open_sample, visit, choose, fields):
    page = open_sample()
    other = visit(page.url, page.context)
    choose(other, "#add-photos", {"c.png": fields[2].png})
    expect(other.locator("#infected")).to_have_text("6")
    page.bring_to_front()
    page.click("#confirm")
    expect(page.locator("#alerts")).to_contain_text("Not confirmed")
    expect(page.locator("#infected")).to_have_text("6")
    assert not stored(page)["summary"]["reviewed"]

    page.click("#open-settings")
    page.fill("[name=red]", "1,2")
    page.keyboard.press("Enter")
    expect(page.locator("#settings")).to_be_hidden()
    other.bring_to_front()
    other.click("#open-settings")
    other.fill("[name=diameter]", "7.5")
    other.keyboard.press("Enter")
    expect(other.locator("#settings-error")).to_contain_text("has changed")
    expect(other.locator("[name=red]")).to_have_value("1200000")
    other.fill("[name=diameter]", "7.5")
    other.keyboard.press("Enter")
    expect(other.locator("#settings-error")).to_contain_text("The diameter must be")


def test_failures_are_named_and_can_be_tried_again(open_sample, choose, fields):
    page = open_sample()
    page.route(re.compile(r"/fields/\d+(\?.*|/cells)$|report\.html"), lambda route: route.abort())
    page.locator(".tile.infected [data-label=uninfected]").first.click()
    expect(page.locator("#alerts")).to_contain_text("The label was not saved")
    page.click("#confirm")
    expect(page.locator("#alerts")).to_contain_text("Not confirmed")
    page.click("#download-menu summary")
    page.click("[data-file='report.html']")
    expect(page.locator("#alerts")).to_contain_text("was not downloaded")
    choose(page, "#add-photos", {"c.png": fields[2].png, "d.png": fields[3].png})
    expect(page.locator("#left-out li")).to_have_count(2)
    page.unroute_all()
    page.get_by_role("button", name="Try c.png again").click()
    expect(page.locator("#infected")).to_have_text("6")
    page.reload()
    expect(page.locator("#left-out li")).to_contain_text(["d.pngIt has not arrived."])
    choose(page, "[aria-label='Try d.png again']", {"d.png": fields[3].png})
    expect(page.locator("#infected")).to_have_text("8")


@only_chromium
def test_names_downloads_and_the_list(visit, choose, fields, server):
    page = visit()
    files = {"<img src=x>.png": fields[0].png, "broken.png": fields[1].png[:900], "Thumbs.db": b"x"}
    choose(page, "#home-choose", files)
    expect(page.locator("#left-out li")).to_contain_text(["Truncated or damaged picture.Try"])
    expect(page.locator("#field-name")).to_have_text("<img src=x>.png")
    page.locator(".tile.infected [data-label=gametocyte]").first.click()
    expect(page.locator("#gametocytes")).to_have_text("1")
    page.click("#open-settings")
    page.fill("[name=name]", name := f"Patient {id(page)}")
    page.keyboard.press("Enter")
    expect(page.locator("#sample-name")).to_have_text(name)
    saved = {}
    for file in ("report.html", "training.zip"):
        page.click("#download-menu summary")
        saved[file] = downloaded(page, page.locator(f"[data-file='{file}']").click)
    report = saved["report.html"].read_text(encoding="utf-8")
    assert "Gametocytes (1)" in report
    assert not re.search(r"--control|otsuseg predict|Parasitized", report + page.inner_text("body"))
    assert (
        sum("Parasitized/" in crop for crop in zipfile.ZipFile(saved["training.zip"]).namelist())
        == 2
    )

    owner = visit(server.url)
    row = owner.locator("#sample-list li", has_text=name)
    expect(row).to_contain_text(
        re.compile(r"\d{4}-\d\d-\d\d · 2 photos · 1 left out.*1 of 2\d\s*Unreviewed")
    )
    owner.click("#earlier [data-teach]")
    expect(owner.locator("#lesson")).to_contain_text("review some cells first")
    owner.keyboard.press("Escape")
    row.get_by_role("button").click()
    expect(row).to_have_count(0)


@only_chromium
def test_single_cells_have_a_tally_and_never_hold_up_a_review(open_sample, choose, fields):
    page = open_sample()
    page.click("#nav-cells")
    page.click("#cells-example")
    expect(page.locator("#cell-results h2")).to_have_text(["Infected", "Uninfected"])
    cell = encode_png(draw_cell(5, infected=True).image)
    choose(page, "#cells-choose", {"=field.png": fields[0].png, "one.png": cell})
    expect(page.locator("#tally")).to_have_text("No verdict: 1 · Infected: 2 · Uninfected: 1")
    expect(page.locator("article").first).to_contain_text("use the Samples page")
    table = downloaded(page, page.locator("#cells-csv").click)
    assert "'=field.png" in table.read_text(encoding="utf-8")
    assert [row["label"] for row in read_table(table, ["file"])][:2] == ["No verdict", "Infected"]
    page.click("#cells-clear")
    expect(page.locator("article")).to_have_count(0)
    page.route(re.compile(r"/api/cells"), lambda route: None)
    choose(page, "#cells-choose", {"one.png": cell})
    page.go_back()
    expect(page.locator("#confirm")).to_be_enabled()
    page.unroute_all(behavior="ignoreErrors")


def test_on_a_phone_the_place_is_kept_and_a_double_tap_changes_nothing(visit, choose, browser):
    page = visit(**PHONE)
    press = page.touchscreen.tap if browser.browser_type.name == "chromium" else page.mouse.click

    def tap(selector):
        page.wait_for_timeout(500)
        box = page.locator(selector).bounding_box()
        press(box["x"] + 20, box["y"] + 20)

    crowded = encode_png(draw_field(5, cells=110, infected=14).image)
    choose(page, "#home-choose", {"crowded.png": crowded})
    expect(page.locator("#confirm")).to_be_enabled()
    assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")
    look = page.locator(".look").nth(13)
    look.evaluate("(node) => scrollBy(0, node.getBoundingClientRect().top - 540)")
    box, before, place = look.bounding_box(), stored(page), page.evaluate("scrollY")
    # Nothing waits between the taps, so the second comes as a finger's would.
    page.evaluate("addEventListener('click', (e) => (window.taps ??= []).push(e.timeStamp), true)")
    press(box["x"] + 40, box["y"] + 30)
    page.wait_for_selector("#close-sheet")
    expect(page.locator("#selection")).to_contain_text(f"Cell {before['gallery'][13]['number']}:")
    press(box["x"] + 40, box["y"] + 30)
    taps = page.evaluate("taps")
    assert taps[-1] - taps[0] >= 500 or stored(page) == before
    for part in ("#confirm", "#running", "#close-up"):
        expect(page.locator(part)).to_be_in_viewport(ratio=1)
    tap("#close-sheet")
    expect(page.locator("#close-sheet")).to_be_hidden()
    assert taps[-1] - taps[0] >= 500 or abs(page.evaluate("scrollY") - place) < 1
    tap(".selected .look")
    tap("#label-buttons [data-label=schizont]")
    expect(page.locator("#stages")).to_contain_text("schizonts 1")
    page.wait_for_timeout(500)
    page.dblclick("#label-buttons [data-label=ring]")
    expect(page.locator("#stages")).to_contain_text("Stages: rings")
    taps = page.evaluate("taps")
    assert taps[-1] - taps[-2] >= 350 or "rings 1," in page.inner_text("#stages")


@only_chromium
def test_a_cyrillic_layout_labels(open_sample):
    page = open_sample()
    page.locator(".tile.infected .look").first.click()
    key = {"type": "keyDown", "key": "\u0433", "code": "KeyU"}
    page.context.new_cdp_session(page).send("Input.dispatchKeyEvent", key)
    expect(page.locator("#infected")).to_have_text("3")


@only_chromium
def test_each_folder_is_a_sample_of_its_own(open_sample, fields, tmp_path):
    for name, field in (("day/P2/a.png", fields[2]), ("other/P3/a.png", fields[3])):
        (tmp_path / name).parent.mkdir(parents=True)
        (tmp_path / name).write_bytes(field.png)
    (tmp_path / "day/empty").mkdir()
    (tmp_path / "day/.DS_Store").touch()
    page = open_sample()
    data = {"items": [], "files": [str(tmp_path / "day")], "dragOperationsMask": 1}
    devtools = page.context.new_cdp_session(page)
    for step in ("dragEnter", "dragOver", "drop"):
        devtools.send("Input.dispatchDragEvent", {"type": step, "x": 600, "y": 350, "data": data})
    expect(page.locator("#not-added li")).to_have_text(
        ["day/emptyThere is no picture to count.Dismiss"]
    )
    expect(page.locator("#sample-list li")).to_contain_text(["day/P2", "2 photos"])
    with page.expect_file_chooser() as chooser:
        page.click("#home-folder")
    chooser.value.set_files(tmp_path / "other")
    expect(page.locator("#sample-name")).to_have_text("other/P3")
    expect(page.locator("#infected")).to_have_text("2")


def test_signing_in_and_the_example(visit, server):
    page = visit(server.url.partition("#")[0])
    page.fill("#token", TOKEN)
    page.keyboard.press("Enter")
    page.click("#home-example")
    expect(page.locator("#infected")).to_have_text("9")
