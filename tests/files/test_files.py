from dataclasses import dataclass

import pytest

from otsuseg.errors import OtsusegError
from otsuseg.files import atomic_file, read_json, read_table, write_csv
from otsuseg.files.stored import StoredFormat, from_record


@pytest.mark.parametrize(
    "text",
    [
        "file,label\na b.png,Infected\n",
        "\ufeffFile;LABEL\r\n\r\na b.png;Infected\r\n;\r\n",
        'sep=;\nMy labels;\n"file";"label"\n"a b.png";"Infected"',
        "file\tlabel\na b.png \t Infected\n",
        "file, label\ra b.png, Infected\r",
    ],
)
def test_spreadsheet_forms_give_the_same_rows(text, tmp_path):
    (tmp_path / "t.csv").write_bytes(text.encode())
    rows = read_table(tmp_path / "t.csv", ["file", "label"])
    assert rows == [{"file": "a b.png", "label": "Infected"}]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("file,label\né.png,x".encode("cp1252"), "not UTF-8"),
        ("file,label".encode("utf-16"), "not UTF-8"),
        (b"name,kind\na,b", "no header row"),
        (b"file,label\na,b,c", "more cells"),
        (b"file,label,label\na,b,c", "more than one column"),
    ],
)
def test_an_unusable_table_names_the_cause(content, cause, tmp_path):
    (tmp_path / "t.csv").write_bytes(content)
    with pytest.raises(OtsusegError, match=cause):
        read_table(tmp_path / "t.csv", ["file", "label"])


def test_formulas_stay_text_and_read_back_whole(tmp_path):
    write_csv(tmp_path / "t.csv", ["file", "x"], [["=cmd().png", -1]])
    assert (tmp_path / "t.csv").read_text() == "file,x\n'=cmd().png,-1\n"
    assert read_table(tmp_path / "t.csv", ["file"])[0]["file"] == "=cmd().png"


def test_a_failed_write_keeps_the_old_file(tmp_path):
    (tmp_path / "a").write_text("old")
    with pytest.raises(OtsusegError, match="No space"), atomic_file(tmp_path / "a") as file:
        file.write(b"new")
        raise OSError(28, "No space left on device")
    assert [path.read_text() for path in tmp_path.iterdir()] == ["old"]


def test_deep_json_is_refused(tmp_path):
    (tmp_path / "a.json").write_text("[" * 200_000)
    with pytest.raises(OtsusegError, match="nested"):
        read_json(tmp_path / "a.json")


def test_a_stored_format_grows_by_defaults_and_migrations():
    @dataclass
    class Grown:
        metres: float
        added: str = "what older files meant"

    stored = StoredFormat((lambda record: {"metres": record["centimetres"] / 100},))
    assert from_record(Grown, stored.upgraded({"format_version": 1, "centimetres": 50})) == Grown(
        0.5
    )
    assert from_record(Grown, stored.upgraded({"format_version": 2, "metres": 2})) == Grown(2)
    with pytest.raises(OtsusegError, match="newer otsuseg"):
        stored.upgraded({"format_version": 3})
