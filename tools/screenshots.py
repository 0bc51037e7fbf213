"""Take the docs' pictures of the web app, on the drawn examples: python tools/screenshots.py"""

import io
import json
import shutil
import subprocess
import sys
import tempfile
from itertools import takewhile
from pathlib import Path

from PIL import Image
from playwright.sync_api import sync_playwright

import otsuseg

ROOT = Path(__file__).parents[1]


def save(subject, name):
    picture = Image.open(io.BytesIO(subject.screenshot())).convert("RGB")
    picture.quantize(255, dither=Image.Dither.NONE).save(ROOT / "docs/images" / name, optimize=True)


def take(url):
    with sync_playwright() as driver:
        browser = driver.chromium.launch(executable_path=shutil.which("chromium"))
        page = browser.new_page(viewport={"width": 1240, "height": 720})
        page.goto(url)
        save(page.locator("#earlier"), "samples.png")
        page.click("#sample-list a")
        page.locator(".look").first.click()
        page.keyboard.press("Space")
        page.wait_for_timeout(2000)
        save(page, "web.png")
        page.click("#confirm")
        page.wait_for_selector("#withdraw")
        save(page.locator(".result"), "result.png")


with tempfile.TemporaryDirectory() as scratch:
    shutil.copytree(ROOT / "examples/fields", Path(scratch, "P01"))
    study = otsuseg.count(Path(scratch, "P01"), out=Path(scratch, "study")).out
    command = [sys.executable, "-m", "otsuseg", "serve", study, "--port", "0", "--json"]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as server:
        try:
            printed = b"".join(takewhile(lambda line: not line.startswith(b"}"), server.stdout))
            take(json.loads(printed + b"}")["url"])
        finally:
            server.terminate()
