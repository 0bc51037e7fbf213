"""Tables as laboratories keep them."""

import os
import subprocess
import sys
import unicodedata
from pathlib import Path

import openpyxl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from otsuseg.datasets.drawn import draw_field
from otsuseg.datasets.labelled import read_dataset
from otsuseg.errors import OtsusegError
from otsuseg.images import write_png
from otsuseg.workflows.count.samples import group_photos

PHOTOS = [Path("f1.png"), Path("f2.png")]
COUNTS = [
    "RBC count",
    "RBC (10^6/uL)",
    "Red blood cells",
    "RBC x10^12/L",
    "red-cell count",
    "RBC/µL",
]


def grouped(path, text, photos=PHOTOS):
    path.write_text(text, "utf-8")
    return [(s.name, s.red_cells_per_ul) for s in group_photos(photos, sheet=path)]


@given(
    st.sampled_from(["image", "File Name", "Image-ID", "photo"]),
    st.sampled_from(["sample", "Sample ID", "Patient No.", "slide"]),
    st.sampled_from(COUNTS),
    st.sampled_from(",;\t"),
)
def test_the_usual_spellings_of_a_header(tmp_path_factory, image, sample, count, separator):
    text = f"{image},{sample},{count},Infected RBC\nf1.png,A,2.1,3\nf2.png,A,,4\n"
    sheet = tmp_path_factory.mktemp("sheet") / "s.csv"
    assert grouped(sheet, text.replace(",", separator)) == [("A", 2.1e6)]


def test_a_column_that_looks_meant_for_us_is_never_dropped(tmp_path):
    with pytest.raises(OtsusegError, match="'RBC on admission'"):
        grouped(tmp_path / "s.csv", "image,sample,RBC on admission\nf1.png,A,2.1\nf2.png,A,2.1\n")
    (tmp_path / "l.csv").write_text("file,label,Patient initials\na.png,Infected,AB\n")
    with pytest.raises(OtsusegError, match="'Patient initials'"):
        read_dataset(tmp_path / "l.csv")


def test_a_workbook(tmp_path):
    book = openpyxl.Workbook()
    book.active.append(["Notes"])
    sheet = book.create_sheet()
    for row in (["Study 4"], [], ["Image", "Sample", "RBC"], ["f1.png", 12, 4.5], ["f2.png", 13]):
        sheet.append(row)
    book.save(tmp_path / "s.xlsx")
    samples = group_photos(PHOTOS, sheet=tmp_path / "s.xlsx")
    assert [(s.name, s.red_cells_per_ul) for s in samples] == [("12", 4.5e6), ("13", None)]
    (tmp_path / "s.xlsx").write_text("image,sample")
    with pytest.raises(OtsusegError, match="not a readable workbook"):
        group_photos(PHOTOS, sheet=tmp_path / "s.xlsx")


@given(st.lists(st.sampled_from(["NFC", "NFD"]), min_size=4, max_size=4))
def test_one_name_in_any_unicode_form(tmp_path_factory, forms):
    a, b, listed, on_disk = (unicodedata.normalize(form, "Renée") for form in forms)
    text = f"image,sample,rbc\n{listed}.png,{a},4\nf2.png,{b},\n"
    photos = [Path(f"{on_disk}.png"), PHOTOS[1]]
    assert grouped(tmp_path_factory.mktemp("sheet") / "s.csv", text, photos) == [("Renée", 4e6)]
    assert len(group_photos([Path(a, "1.png"), Path(b, "2.png")])) == 1


@pytest.mark.parametrize("encoding", ["cp1252", "ascii"])
def test_any_name_is_printed_and_opens_in_excel(tmp_path, encoding):
    write_png(tmp_path / "Nguyễn/1.png", draw_field(0, size=(560, 420), diameter=60).image)
    printed = subprocess.check_output(
        [sys.executable, "-m", "otsuseg", "count", "Nguyễn"],
        cwd=tmp_path,
        env=os.environ | {"PYTHONIOENCODING": encoding},
    )
    assert "Sample Nguyễn" in printed.decode()
    assert (tmp_path / "count-results/cells.csv").read_text("utf-8").startswith("\ufeffsample,")
