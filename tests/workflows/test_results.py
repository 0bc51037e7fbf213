"""A results folder that is counted again, corrected, moved and exported."""

import csv
import json
import shutil
from pathlib import Path
from unittest.mock import Mock

import numpy as np
import pytest
import roifile
import shapely
from PIL import Image
from rule_run import write_rule_run

import otsuseg
from otsuseg.datasets.drawn import draw_field
from otsuseg.errors import OtsusegError, UsageError
from otsuseg.files import read_json, read_table, write_csv, write_text
from otsuseg.images import write_png
from otsuseg.labels import read_labelme
from otsuseg.workflows.count import photos


def drawing(seed):
    return draw_field(seed, size=(560, 420), diameter=60, cells=20, infected=3, white_cells=0)


@pytest.fixture(autouse=True)
def study(tmp_path, monkeypatch):
    """Samples A and B, whose photos have the same names."""
    monkeypatch.chdir(tmp_path)
    for seed, name in enumerate(("A/1.png", "A/2.png", "B/1.png")):
        write_png(Path("photos", name), drawing(seed).image)
    write_rule_run(Path("rule"))
    otsuseg.count("photos", out="study", model="rule")


@pytest.fixture
def analysed(monkeypatch):
    calls, analyse = [], photos.analyse_field
    monkeypatch.setattr(
        photos, "analyse_field", lambda *a, **k: calls.append(1) or analyse(*a, **k)
    )
    return calls


def cells(folder="study", table="cells.csv"):
    return read_table(Path(folder, table), ["image"])


def first(label, **more):
    return next(row for row in cells() if row["label"] == label and more.items() <= row.items())


def answers(folder="study"):
    return [(r["sample"], r["label"], r["stage"]) for r in cells(folder) if r["reviewed"] == "yes"]


def correct(*rows, columns=("image", "x", "y", "label", "stage"), folder="study", **options):
    write_csv(Path("answers.csv"), columns, ([row.get(key) for key in columns] for row in rows))
    return otsuseg.correct(folder, "answers.csv", **options)


def test_labels_and_stages_reach_every_file(cli):
    ring, wrong = first("uninfected"), first("infected", sample="B")
    result = correct(
        ring | {"label": "Rings"},
        wrong | {"label": "healthy"},
        {"image": "A/2.png", "x": "1,5", "y": 2, "label": "infected", "stage": "gametocyte"},
    )
    assert (result.labelled, result.changed) == (3, 3)
    assert answers() == [
        ("A", "infected", "ring"),
        ("A", "gametocyte", "gametocyte"),
        ("B", "uninfected", ""),
    ]
    a, b = (read_json(Path("study", name, "summary.json")) for name in "AB")
    assert (a["infected_cells"], a["red_cells"], a["reviewed"]) == (7, 41, False)
    assert a["stages"] == {
        "ring": 1,
        "trophozoite": None,
        "schizont": None,
        "gametocyte": 1,
        "not_staged": 6,
    }
    assert (b["infected_cells"], b["stages"], b["asexual_percent"]) == (2, None, None)
    assert [row["gametocytes"] for row in cells(table="fields.csv")] == ["0", "1", "0"]
    assert [row["reviewed"] for row in cells(table="review.csv")][-4:] == [
        "no",
        "yes",
        "yes",
        "yes",
    ]
    again = json.loads(cli("correct", "study", "answers.csv", "--confirm", "--json").stdout)
    assert (again["labelled"], [s["reviewed"] for s in again["samples"]]) == (0, [True, True])


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"label": "purple"}, "unknown label 'purple'"),
        ({"label": "uninfected", "stage": "ring"}, "cannot be uninfected and also"),
        ({"image": "9.png"}, "no photo 9.png"),
        ({"x": "3", "y": "3"}, "could be of A, B"),
        ({"image": "2.png", "x": "9000"}, "outside"),
        ({"x": "nan"}, "not a number"),
        ({"label": "debris"}, "different labels"),
    ],
)
def test_a_bad_row_is_named_and_nothing_is_applied(change, cause):
    row = first("infected")
    with pytest.raises(OtsusegError, match=cause):
        correct(first("uninfected", sample="B"), row, row | change)
    otsuseg.count("photos", out="study", model="rule")
    assert answers() == []


def test_only_the_edits_of_our_own_table_are_answers(cli):
    rows, earlier = cells(), first("infected", sample="B")
    correct(earlier | {"label": "uninfected"})
    next(row for row in rows if row["label"] == "infected")["label"] = "uninfected"
    next(row for row in rows if row["label"] == "infected")["stage"] = "schizont"
    next(row for row in rows[20:] if row["label"] == "uninfected")["reviewed"] = "Yes"
    with open("study/cells.csv", "w", newline="", encoding="utf-8-sig") as file:
        lines = [
            list(rows[0]),
            *(
                [
                    v.replace(".", ",") if v[:1].isdigit() and "png" not in v else v
                    for v in row.values()
                ]
                for row in rows
            ),
        ]
        csv.writer(file, delimiter=";").writerows(lines)
    assert "otsuseg correct" in cli("count", "photos", "--out", "study", "--model", "rule").stderr
    assert otsuseg.correct("study", "study/cells.csv").labelled == 3
    assert [answer[1:] for answer in answers()] == [
        ("uninfected", ""),
        ("infected", "schizont"),
        ("uninfected", ""),
        ("uninfected", ""),
    ]
    assert Path("study/edited/cells.csv").exists()
    assert otsuseg.correct("study", "study/cells.csv").labelled == 0
    assert otsuseg.correct("study", "study/cells.csv", every=True).summaries[0]["reviewed"]


def test_an_old_copy_of_the_table_undoes_and_confirms_nothing(cli):
    otsuseg.correct("study", "study/review.csv", confirm=True)
    shutil.copy("study/review.csv", "copy.csv")
    correct(first("infected") | {"label": "uninfected"})
    result = cli("correct", "study", "copy.csv")
    assert "Cells labelled: 0" in result.stdout and "1 cells keep a label" in result.stderr
    write_png(Path("photos/A/3.png"), drawing(7).image)
    otsuseg.count("photos", out="study", model="rule")
    with pytest.raises(OtsusegError, match=r"3\.png has flagged cells that are not in"):
        otsuseg.correct("study", "copy.csv", confirm=True)


def test_a_photo_takes_its_corrections_to_another_sample():
    correct(first("infected", image="2.png") | {"label": "uninfected"})
    Path("photos/B").rename("photos/007")
    Path("photos/A/2.png").rename("photos/007/2.png")
    for given in ("photos/007", "photos"):
        assert otsuseg.count(given, out="study", model="rule").samples[0].infected_cells == 5
    row = first("uninfected", sample="007") | {"sample": "7"}
    assert (
        correct(row, columns=("sample", "image", "x", "y", "label")).summaries[0]["sample"] == "007"
    )
    assert otsuseg.count("photos", out="study").model == "rule"


def test_counting_again_keeps_corrections_and_redoes_only_what_changed(analysed):
    correct(first("infected") | {"label": "uninfected"}, confirm=True)
    before = answers()
    Path("photos/A").rename("photos/Anna")
    write_png(Path("photos/B/2.png"), drawing(7).image)
    write_png(Path("later/C/1.png"), drawing(8).image)
    result = otsuseg.count("photos", out="study", model="rule")
    otsuseg.count("later", out="study", model="rule")
    assert (len(analysed), result.samples[0].reviewed) == (2, True)
    assert [row["sample"] for row in read_table(Path("study/samples.csv"), ["sample"])] == [
        "Anna",
        "B",
        "C",
    ]
    assert [answer[1:] for answer in answers()] == [answer[1:] for answer in before]

    write_rule_run(Path("eager"), field_threshold=0.0)
    (eager, _) = otsuseg.count("photos", out="study", model="eager").samples
    assert (eager.infected_cells, eager.reviewed) == (39, False)
    otsuseg.count("later", out="study", model="rule", overwrite=True)
    assert sorted({row["sample"] for row in cells()}) == ["Anna", "C"]


def test_a_namesake_of_a_sample_is_never_pooled_with_it():
    write_png(Path("other/A/3.png"), drawing(7).image)
    with pytest.raises(UsageError, match="sample A with photos that were not given"):
        otsuseg.count("other", out="study", model="rule")
    shutil.copytree("photos/B", "copy/D")
    (copy,) = otsuseg.count("copy", out="study", model="rule").samples
    assert "1.png of sample B" in copy.fields[0].refusal


def test_an_interrupted_count_goes_on(analysed, monkeypatch):
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(
            "otsuseg.workflows.count.writing.write_results", Mock(side_effect=KeyboardInterrupt)
        )
        otsuseg.count("photos", out="new", model="rule")
    otsuseg.count("photos", out="new", model="rule")
    assert (len(analysed), cells("new")) == (3, cells())


def test_a_moved_folder_names_its_missing_photos_and_finds_them(cli):
    Path("far").mkdir()
    correct(first("infected"))
    shutil.move("study", "far")
    assert "missing" not in cli("correct", "far/study", "answers.csv").stderr
    Path("photos").rename("archive")
    assert "1.png of A" in cli("correct", "far/study", "answers.csv").stderr
    assert "missing" not in cli("correct", "far/study", "answers.csv", "--photos", "archive").stderr


def test_a_control_that_looks_infected_can_be_reviewed():
    options = {"out": "study", "model": "rule", "control": "photos/B"}
    flagged = [
        row | {"label": "uninfected", "sample": "B (control)"}
        for row in cells()
        if (row["sample"], row["label"]) == ("B", "infected")
    ]
    with pytest.raises(OtsusegError, match="does not look negative"):
        otsuseg.count("photos", **options)
    correct(*flagged, columns=("sample", "image", "x", "y", "label"))
    (sample,) = otsuseg.count("photos", **options).samples
    assert (sample.controlled, sample.errors.false_positives) == (True, 3)


def test_sorted_crops():
    otsuseg.count("photos", out="study", model="rule", crops="crops")
    correct(first("infected", sample="B") | {"label": "uninfected"})
    crop = min(Path("crops/Parasitized").iterdir())
    crop.rename(Path("crops/Uninfected", crop.name))
    crop = min(Path("crops/Parasitized").iterdir())
    Path("crops/ring").mkdir()
    crop.rename(Path("crops/ring", crop.name))
    assert otsuseg.correct("study", "crops").labelled == 2
    assert sorted(answers()) == [
        ("A", "infected", "ring"),
        ("A", "uninfected", ""),
        ("B", "uninfected", ""),
    ]


def test_labelme_files_go_out_and_come_back():
    otsuseg.count("photos", out="study", model="rule", export="labelme")
    path = Path("study/B/labelme/1.json")
    assert (path.parent / read_labelme(path).image_path).samefile("photos/B/1.png")
    document = read_json(path)
    infected = [shape for shape in document["shapes"] if shape["label"] == "infected"]
    infected[0]["label"] = "trophozoite"
    document["shapes"].remove(infected[1])
    document["shapes"].append({"label": "parasite", "shape_type": "point", "points": [[1, 1]]})
    write_text(path, json.dumps(document | {"flags": {"checked": True}}))
    assert otsuseg.correct("study", path.parent).labelled == 3
    summary = read_json(Path("study/B/summary.json"))
    assert (summary["red_cells"], summary["infected_cells"], summary["reviewed"]) == (20, 3, True)
    assert "trophozoite" in read_labelme(path).labels


def test_exports_agree_with_the_table():
    otsuseg.count("photos", out="study", model="rule", export=["geojson", "imagej", "labels"])
    correct(first("uninfected", sample="B") | {"label": "ring"})
    rows = [row for row in cells() if row["sample"] == "B"]
    features = read_json(Path("study/B/geojson/1.geojson"))["features"]
    regions, numbers = (
        roifile.roiread("study/B/imagej/1.zip"),
        np.array(Image.open("study/B/labels/1.png")),
    )
    for row, feature, region in zip(rows, features, regions, strict=True):
        label, x, y = row["stage"] or row["label"], float(row["x"]), float(row["y"])
        polygon = shapely.geometry.shape(feature["geometry"])
        assert polygon.is_valid and polygon.exterior.is_ccw
        assert polygon.contains(shapely.Point(x, y))
        assert feature["properties"]["classification"]["name"] == label
        assert region.name == f"{row['cell']}-{label}"
        assert shapely.Polygon(region.coordinates()).area == pytest.approx(polygon.area, rel=0.01)
        assert numbers[round(y), round(x)] == int(row["cell"])


def test_a_sheet_is_carried_into_the_table_and_compared():
    sheet = "Image;Sample;Dose (nM);day;Manual parasitaemia (%)\n"
    sheet += "A/1.png;X;=1+1;-1;14,0\nA/2.png;Y;007;0;12%\nB/1.png;Z;;1;13\n"
    write_text(Path("sheet.csv"), sheet)
    result = otsuseg.count("photos", out="study", model="rule", samples="sheet.csv", culture=True)
    with open("study/samples.csv") as file:
        rows = [
            (r["sample"], r["Dose (nM)"], r["day"], r["parasites_per_ul"])
            for r in csv.DictReader(file)
        ]
    assert sorted(rows) == [("X", "'=1+1", "-1", ""), ("Y", "007", "0", ""), ("Z", "", "1", "")]
    agreement = result.summary()["agreement"]
    assert (agreement["bias"], agreement["limits"]) == (2, pytest.approx((0.04, 3.96)))
    assert "the bias is +2.00" in Path("study/index.html").read_text()
    assert Path("study/agreement.svg").exists()


def test_arrays_and_notebooks():
    images = [drawing(seed).image for seed in range(2)]
    result = otsuseg.count(images, model="rule")
    for same in (
        np.stack(images),
        [Image.fromarray(image) for image in images],
        [image / 255 for image in images],
    ):
        assert repr(otsuseg.count(same, model="rule")) == repr(result)
    assert len(repr(result)) < 400 and len(repr(result.samples)) < 800
    assert "<td>40</td><td>6</td>" in result._repr_html_()
    assert result.to_dataframe().loc[0, "infected_cells"] == 6
    assert result.to_dataframe("cells").label.value_counts()["infected"] == 6
    otsuseg.count(images[0], model="rule", out="kept", crops="crops")
    assert (
        len(list(Path("kept/uploads").glob("*.png")))
        == len(list(Path("kept/marked").glob("*.jpg")))
        == 1
    )
    with pytest.raises(UsageError, match="shape"):
        otsuseg.count(images[0].transpose(2, 0, 1))
