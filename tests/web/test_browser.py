"""The whole flow in headless Chromium."""

import shutil
import zipfile

import pytest

from otsuseg.datasets.drawn import draw_cell
from otsuseg.images import encode_png

playwright = pytest.importorskip("playwright.sync_api")
expect = playwright.expect
CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")
TOKEN = "a-token-for-the-tests"
pytestmark = pytest.mark.skipif(not CHROMIUM, reason="there is no chromium on PATH")


@pytest.fixture(scope="module")
def server(start_server):
    return start_server("--token", TOKEN)


@pytest.fixture(scope="module")
def browser():
    expect.set_options(timeout=30_000)
    with playwright.sync_playwright() as driver:
        yield driver.chromium.launch(executable_path=CHROMIUM, args=["--disable-gpu"])


@pytest.fixture
def page(browser, server):
    """A new visitor. No script may fail, and nothing may be asked of another address."""
    problems, own = [], (server.url.partition("#")[0], "data:")
    with browser.new_context(viewport={"width": 1280, "height": 900}) as context:
        page = context.new_page()
        page.on("pageerror", lambda error: problems.append(error))
        page.on("console", lambda line: "Policy" in line.text and problems.append(line.text))
        page.on("request", lambda asked: asked.url.startswith(own) or problems.append(asked.url))
        page.on("dialog", lambda dialog: dialog.accept())
        yield page
    assert not problems


def choose(page, button, files):
    with page.expect_file_chooser() as chooser:
        page.click(button)
    chooser.value.set_files(
        [{"name": name, "mimeType": "image/png", "buffer": data} for name, data in files.items()]
    )


def click_in_photo(page, x, y):
    page.locator("#viewer").scroll_into_view_if_needed()
    on_screen = "(svg, [x, y]) => new DOMPoint(x, y).matrixTransform(svg.getScreenCTM()).toJSON()"
    point = page.locator("#viewer").evaluate(on_screen, [x, y])
    page.mouse.click(point["x"], point["y"])


def empty_place(field):
    places = ((x, y) for x in range(100, 540, 10) for y in range(100, 380, 10))
    return max(places, key=lambda p: min(abs(complex(*p) - complex(c.x, c.y)) for c in field.cells))


def test_a_sample_from_upload_to_download(page, server, fields):
    page.goto(server.url)
    files = {"<img src=x>.png": fields[0].png, "b.png": fields[1].png}
    choose(page, "#home-choose", files | {"broken.png": b"", "Thumbs.db": b"x"})
    expect(page.locator("#left-out li")).to_have_text(["broken.pngThe file is empty.Remove"])
    expect(page.locator("#confirm")).to_be_enabled()
    expect(page.locator("#infected")).to_have_text("4")
    expect(page.locator("#field-choice")).to_contain_text("1 of 2: <img src=x>.png")
    page.get_by_role("button", name="Dismiss").click()
    red = int(page.inner_text("#red"))

    # One click on empty glass adds a missed cell.
    page.select_option("#tool", "infected")
    click_in_photo(page, *empty_place(fields[0]))
    expect(page.locator("#red")).to_have_text(str(red + 1))
    expect(page.locator("#infected")).to_have_text("5")
    page.select_option("#tool", "")
    # One click, or one key, corrects a flagged cell; a key also moves on to the next.
    tiles = page.locator("#flagged .tile")
    tiles.nth(0).get_by_role("button", name="Uninfected", exact=True).click()
    expect(page.locator("#infected")).to_have_text("4")
    tiles.nth(0).locator(".look").focus()
    page.keyboard.press("ArrowRight")
    page.keyboard.press("g")
    expect(page.locator("#gametocytes")).to_have_text("1")
    expect(tiles.nth(2).locator(".look")).to_be_focused()
    # Enter shows it in its field, where keys work too.
    whole = page.get_attribute("#viewer", "viewBox")
    page.keyboard.press("Enter")
    expect(page.locator("#selection")).to_contain_text("Infected, unreviewed")
    page.click("#ask-why")
    expect(page.locator("#why")).to_contain_text("The heat map peaks")
    page.keyboard.press("Escape")
    page.locator("#viewer").press("+")
    expect(page.locator("#viewer")).not_to_have_attribute("viewBox", whole)
    page.locator("#viewer").press("Shift+ArrowLeft")
    page.locator("#viewer").press("u")
    expect(page.locator("#infected")).to_have_text("2")
    page.click("#confirm")
    expect(page.locator("#review-state")).to_contain_text("Reviewed")

    page.click("#open-settings")
    page.get_by_role("textbox", name="Name").fill("Patient 7")
    page.keyboard.press("Enter")
    expect(page.locator("#sample-name")).to_have_text("Patient 7")
    result = page.inner_text(".result")
    page.reload()
    expect(page.locator(".result")).to_have_text(result, use_inner_text=True)

    saved = {}
    for name in ("Report", "Cell table", "Training folder"):
        page.click("#download-menu summary")
        with page.expect_download() as download:
            page.get_by_role("link", name=name).click()
        saved[download.value.suggested_filename] = download.value.path()
    assert "Gametocytes (1)" in saved["Patient 7 report.html"].read_text(encoding="utf-8")
    assert saved["Patient 7 cells.csv"].read_text().count(",infected,") == 2
    crops = zipfile.ZipFile(saved["Patient 7 training.zip"]).namelist()
    assert sum(name.startswith("Parasitized/") for name in crops) == 3

    page.click("#nav-samples")
    page.get_by_role("button", name="Delete Patient 7").click()
    expect(page.locator("#earlier")).to_be_hidden()


def test_single_cells_and_the_examples_at_phone_width(page, server, fields):
    page.set_viewport_size({"width": 360, "height": 740})
    fits = "document.documentElement.scrollWidth <= innerWidth"
    page.goto(server.url.partition("#")[0])
    page.fill("#token", TOKEN)
    page.keyboard.press("Enter")
    page.click("#home-example")
    expect(page.locator("#progress")).to_contain_text("Analysing")
    expect(page.locator("#infected")).to_have_text("9")
    assert page.evaluate(fits)

    page.click("#nav-cells")
    page.click("#cells-example")
    expect(page.locator("#cell-results h2")).to_have_text(["Parasitized", "Uninfected"])
    drop = """(bytes) => {
        const dataTransfer = new DataTransfer();
        dataTransfer.items.add(new File([new Uint8Array(bytes)], "dropped.png"));
        dispatchEvent(new DragEvent("drop", { dataTransfer }));
    }"""
    page.evaluate(drop, list(encode_png(draw_cell(5, infected=True).image)))
    card = page.locator("article", has_text="dropped.png")
    expect(card).to_contain_text("1 stained region")
    card.get_by_role("button", name="Feature maps").click()
    expect(card.get_by_role("img", name="First-layer feature maps")).to_be_visible()
    choose(page, "#cells-choose", {"field.png": fields[0].png})
    expect(page.locator("article").first).to_contain_text("use the Samples page")
    assert page.evaluate(fits)


def test_each_dropped_folder_is_a_sample_of_its_own(page, server, fields, tmp_path):
    for name, field in zip(("P1/a.png", "P1/b.png", "P2/a.png"), fields, strict=True):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_bytes(field.png)
    (tmp_path / "P1" / ".DS_Store").touch()
    page.goto(server.url)
    expect(page.locator("#home")).to_be_visible()
    folders = [str(tmp_path / "P1"), str(tmp_path / "P2")]
    dragged = {"x": 600, "y": 350, "data": {"items": [], "files": folders, "dragOperationsMask": 1}}
    devtools = page.context.new_cdp_session(page)
    for step in ("dragEnter", "dragOver", "drop"):
        devtools.send("Input.dispatchDragEvent", {"type": step, **dragged})
    expect(page.locator("#sample-list li")).to_have_text(["P21 photoDelete", "P12 photosDelete"])
