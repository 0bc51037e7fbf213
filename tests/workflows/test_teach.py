"""Teaching, stages, and the check against marked cells. Drawn cells prove only the plumbing."""

import json
import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from rule_run import write_rule_run

import otsuseg
from otsuseg.datasets.drawn import draw_field
from otsuseg.errors import OtsusegError, UsageError
from otsuseg.files import read_table, write_csv
from otsuseg.images import write_png
from otsuseg.inference import load_classifier
from otsuseg.labels.marked_cells import read_marked_cells
from otsuseg.reports.lesson import lesson_lines
from otsuseg.smears import Field, Label, pool_fields, relabel_cell
from otsuseg.smears.cells import round_cell
from otsuseg.smears.fields import judged_field
from otsuseg.smears.review import cells_to_review
from otsuseg.smears.teaching import learn

INFECTED, DIRTY, LATE = 0, 1, 2


def lab(seed, fields=12):
    """The judge takes dirt for a parasite, and one feature tells the two apart."""
    rng = np.random.default_rng(seed)
    for number in range(fields):
        cells = []
        for n in range(100):
            features = rng.normal(0, 0.3, 146).astype(np.float16)
            features[[INFECTED, DIRTY, LATE]] = 3 * (n < 4), 3 * (4 <= n < 8), 3 * (n < 2)
            features[3:40] += features[DIRTY] / 4
            features[40:70] += features[LATE] / 4
            cell = round_cell(*rng.uniform(0, 2000, 2), 10)
            chance = rng.uniform(0.85, 0.97) if n < 8 else rng.uniform(0, 0.2)
            cells.append(replace(cell, probability=chance, features=features))
        yield judged_field(Field(str(number), 2000, 2000, 20), cells, load_classifier())


def answered(fields, answer, count=100):
    for look in cells_to_review(fields := list(fields))[:count]:
        number = look.cell.number
        fields[look.field] = relabel_cell(fields[look.field], number, answer(number))
    return fields


def counted(taught, seed=1):
    model = replace(load_classifier(), taught=taught)
    fields = [judged_field(f, [c.cell for c in f.cells], model) for f in lab(seed)]
    return pool_fields("other", fields, errors=taught.errors)


def test_it_learns_a_labs_dirt_and_its_stages():
    labels = dict(enumerate(["gametocyte"] * 2 + ["ring"] * 2, 1))
    taught, lesson = learn([answered(lab(0), lambda number: labels.get(number, "uninfected"))])
    assert lesson.learned and lesson.after.false_flags < lesson.before.false_flags / 4
    sample = counted(taught)
    assert [c.number for f in sample.fields for c in f.labelled(Label.INFECTED)] == [
        1,
        2,
        3,
        4,
    ] * 12
    assert sample.stages == {
        "ring": 24,
        "trophozoite": None,
        "schizont": None,
        "gametocyte": 24,
        "not_staged": 0,
    }
    assert (sample.parasitaemia_percent, sample.asexual_percent) == (4, 2)
    assert taught.errors == load_classifier().info.errors


def test_too_few_answers_change_nothing_and_it_says_so():
    taught, lesson = learn([answered(lab(0), lambda n: "ring" if n < 5 else "uninfected", 6)])
    assert "too little to go on" in " ".join(lesson_lines(lesson))
    assert [f.cells for f in counted(taught).fields] == [f.cells for f in lab(1)]


def test_answers_at_random_do_no_clear_harm():
    rng, built_in = np.random.default_rng(0), pool_fields("", list(lab(1)), errors=None)
    taught, _ = learn([answered(lab(0), lambda n: rng.choice(["infected", "uninfected"]))])
    flagged = [c.number for f in counted(taught).fields for c in f.labelled(Label.INFECTED)]
    assert max(flagged) <= 8 and len(flagged) > built_in.infected_cells / 2


@pytest.fixture
def marked(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    rows = []
    for seed in range(3):
        field = draw_field(seed, size=(560, 420), diameter=60, cells=20, infected=3, white_cells=0)
        write_png(Path(f"photos/{seed}.png"), field.image)
        (sample,) = otsuseg.count(field.image, model=write_rule_run(Path("rule"))).samples
        red = sample.fields[0].labelled(Label.INFECTED, Label.UNINFECTED)
        rows += [[f"{seed}.png", c.cell.x, c.cell.y, c.cell.radius, c.label.value] for c in red]
    write_csv(Path("marked.csv"), ["image", "x", "y", "radius", "label"], rows)
    return rows


def test_from_review_to_a_count_without_the_photos(cli, marked):
    otsuseg.count("photos", out="study")
    assert "review some cells" in cli("teach", "study", "--out", "lab").stderr
    otsuseg.correct("study", "marked.csv")
    shutil.move("photos", "moved")
    taught = cli("teach", "study", "--out", "lab")
    assert "Reviewed cells: 9 infected and 51 uninfected" in taught.stdout
    assert "did not learn from" in taught.stdout
    summary = otsuseg.count("moved", out="study", model="lab").summary()
    assert (summary["model"], summary["reviewed"]) == ("lab", True)
    models = [otsuseg.count("moved", out="study", model=m).model for m in (None, "compact", None)]
    assert models == ["lab", "compact", "compact"]
    assert otsuseg.count("moved", model="lab").samples[0].infected_cells == 9
    with pytest.raises(UsageError, match="whole fields"):
        otsuseg.predict("moved", model="lab")
    record = json.loads(Path("lab/taught.json").read_text())
    Path("lab/taught.json").write_text(json.dumps(record | {"base": "other"}))
    with pytest.raises(OtsusegError, match="teach again"):
        load_classifier("lab")


def test_a_stage_classifier_names_stages(marked):
    write_rule_run(Path("stages"), classes=("Ring", "rbc"), positive_class="Ring")
    summary = otsuseg.count("photos", model="stages", out="study").summary()
    assert (summary["stages"]["ring"], summary["stages"]["gametocyte"]) == (9, None)
    assert [r["stage"] for r in read_table(Path("study/cells.csv"), ["x"])].count("ring") == 9


def test_count_is_scored_against_marked_cells(cli, marked):
    next(row for row in marked if row[4] == "uninfected")[4] = "Ring"
    next(row for row in marked[20:] if row[4] == "infected")[4] = "healthy"
    write_csv(Path("marked.csv"), ["File name", "X", "Y", "radius", "Class"], marked)
    words = ("evaluate", "photos", "--cells", "marked.csv", "--model", "rule", "--json")
    metrics = json.loads(cli(*words).stdout)
    assert [metrics[key] for key in ("sensitivity", "fpr", "detection_f1")] == [8 / 9, 1 / 51, 1]
    errors = read_table(Path("evaluation/errors.csv"), ["error"])
    assert [(row["error"], row["marked"]) for row in errors] == [
        ("missed", "ring"),
        ("false", "uninfected"),
    ]
    assert Path("evaluation/report.html").read_text().count("<img") == 2
    parasites = [[*row[:3], row[4]] for row in marked if row[4] == "infected"]
    write_csv(Path("marked.csv"), ["image", "x", "y", "label"], parasites)
    metrics = json.loads(cli(*words).stdout)
    assert (metrics["sensitivity"], metrics["detection_f1"]) == (1, None)
    assert 0 < metrics["negatives"] <= 52


def test_teaching_on_real_fields_helps_on_others(real_data, tmp_path):
    photos = sorted((real_data / "iml/images").iterdir())[:32]
    otsuseg.count(photos[::2], out=tmp_path / "study")
    marks, rows = read_marked_cells(real_data / "iml/cells.csv"), []
    for row in read_table(tmp_path / "study/review.csv", ["image"])[:100]:
        x, y = float(row["x"]), float(row["y"])
        near = [s.label for s in marks[row["image"]] if np.hypot(s.x - x, s.y - y) < s.radius]
        rows.append([row["image"], x, y, next(iter(near), "uninfected")])
    write_csv(tmp_path / "answers.csv", ["image", "x", "y", "label"], rows)
    otsuseg.correct(tmp_path / "study", tmp_path / "answers.csv")
    taught = otsuseg.teach(tmp_path / "study", out=tmp_path / "lab").out
    (tmp_path / "others").mkdir()
    for photo in photos[1::2]:
        shutil.copy(photo, tmp_path / "others")
    before, after = (
        otsuseg.evaluate(tmp_path / "others", cells=real_data / "iml/cells.csv", model=m).metrics
        for m in (None, taught)
    )
    assert after["fpr"] < before["fpr"] and after["sensitivity"] >= 0.9
