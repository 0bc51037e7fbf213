import base64
import json
import shutil
from pathlib import Path

import numpy as np
import PIL.Image
import pytest

import otsuseg
from otsuseg.datasets.drawn import draw_cell
from otsuseg.errors import OtsusegError, UsageError
from otsuseg.files import read_table
from otsuseg.images import encode_jpeg, encode_png, read_image, write_png
from otsuseg.labels import write_labelme
from otsuseg.scoring.overlap import overlap
from otsuseg.segmentation import parasite_mask

CELL, OTHER, HEALTHY = (draw_cell(seed, infected=seed < 3, on_black=False) for seed in (1, 2, 3))
SCORE = overlap(CELL.mask, parasite_mask(CELL.image))
A = Path("notes/a.json")


@pytest.fixture(autouse=True)
def annotated(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    annotate("a", CELL)


def annotate(name, cell):
    write_png(Path(f"photos/{name}.png"), cell.image)
    image_path = f"../photos/{name}.png"
    write_labelme(Path(f"notes/{name}.json"), cell.mask, image_path=image_path, generated=False)


def edit(path, **entries):
    document = json.loads(path.read_text()) | entries
    path.write_text(json.dumps({key: value for key, value in document.items() if value != "drop"}))


def test_scores_table_and_picture(cli):
    annotate("=b$^$细", OTHER)
    annotate("c", HEALTHY)
    Path("notes/._a.json").write_bytes(b"\0\5")
    result = cli("validate", "--masks", "notes", "--json")
    summary = json.loads(result.stdout)
    assert (result.exit_code, summary["images"], summary["both_empty"]) == (0, 3, 1)
    table = Path("validation/validation.csv")
    rows = read_table(table, ["file"])
    assert [row["status"] for row in rows] == ["ok", "ok", "both empty"]
    for key in ("dice", "iou"):
        mean = np.mean([float(row[key]) for row in rows[:2]])
        assert summary[f"mean_{key}"] == pytest.approx(mean, abs=1e-4)
        assert summary[f"{key}_interval"][0] < mean < summary[f"{key}_interval"][1]
    assert "\n'=b" in table.read_text("utf-8")
    assert read_image(Path("validation/worst-cases.png")).shape[1] > 600


def test_intervals_are_over_patients_where_they_are_known(cli):
    Path("notes/a.json").unlink()
    for seed in range(8):
        annotate(f"p{seed % 2}-{seed}", draw_cell(seed, infected=True))
    assert "give --patients" in cli("validate", "--masks", "notes").stdout
    by_image = otsuseg.validate("notes")
    by_patient = otsuseg.validate("notes", patient_pattern=r"(p\d)-")
    assert (by_image.patients, by_patient.patients) == (0, 2)
    assert by_patient.dice_interval[0] < by_image.dice_interval[0]
    Path("who.csv").write_text(
        "file,patient\n" + "".join(f"p{n % 2}-{n}.png,A\n" for n in range(8))
    )
    assert otsuseg.validate("notes", patients="who.csv").dice_interval is None


def test_only_empty_pairs_give_no_mean(cli):
    annotate("a", HEALTHY)
    result = cli("validate", "--masks", "notes")
    assert result.exit_code == 0
    assert "Mean Dice: none" in result.stdout


@pytest.mark.parametrize(
    "entries",
    [
        {"imageData": "drop", "imageHeight": "drop", "imageWidth": "drop"},
        {"imagePath": "..\\photos\\a.png"},
        {"imagePath": "gone.png", "imageData": base64.b64encode(encode_png(CELL.image)).decode()},
    ],
    ids=["missing", "backslashes", "embedded"],
)
def test_the_image_is_found(entries):
    clean = otsuseg.validate("notes").scores
    edit(A, **entries)
    assert otsuseg.validate("notes").scores == otsuseg.validate(A).scores == clean


def test_moved_images_are_found_by_name():
    clean = otsuseg.validate("notes").scores
    shutil.move("photos", "moved/photos")
    with pytest.raises(OtsusegError, match=r"a\.json.*a\.png.*--images"):
        otsuseg.validate("notes")
    write_png(Path("moved/other/a.png"), OTHER.image)
    assert otsuseg.validate("notes", images="moved").scores == clean
    shutil.move("moved/photos", "moved/renamed")
    with pytest.raises(OtsusegError, match="could be"):
        otsuseg.validate("notes", images="moved")


@pytest.mark.parametrize("images", [None, "notes"])
def test_images_beside_their_annotations_are_not_masks(images):
    shutil.move("photos/a.png", "notes")
    write_png(Path("notes/unannotated.png"), OTHER.image)
    result = otsuseg.validate("notes", images=images)
    assert (list(result.scores), result.errors) == (["a.json"], {})


def test_coordinates_refer_to_the_upright_picture():
    clean = otsuseg.validate("notes").scores
    exif = PIL.Image.Exif()
    exif[274] = 6
    PIL.Image.fromarray(CELL.image).rotate(90, expand=True).save("photos/a.png", exif=exif)
    assert otsuseg.validate("notes").scores == clean


def test_bad_files_are_named_and_the_rest_is_scored(cli):
    annotate("resized", CELL)
    edit(Path("notes/resized.json"), imageWidth=999)
    annotate("cut", CELL)
    Path("photos/cut.png").write_bytes(encode_png(CELL.image)[:900])
    result = cli("validate", "--masks", "notes", "--json")
    assert result.exit_code == 1
    assert json.loads(result.stdout).items() >= {"images": 1, "failed": 2}.items()
    assert "resized.json: drawn on a picture of 999x" in result.stderr
    assert "cut.png: truncated" in result.stderr


def test_labels_are_never_merged_silently(cli):
    clean = otsuseg.validate("notes").scores
    cell = {"label": "cell", "shape_type": "rectangle", "points": [[0, 0], [120, 120]]}
    edit(A, shapes=[*json.loads(A.read_text())["shapes"], cell])
    with pytest.raises(UsageError, match=r"'cell'.*--label") as error:
        otsuseg.validate("notes")
    assert "'parasite'" in str(error.value)
    with pytest.raises(UsageError, match="no shape has the label 'parsite'"):
        otsuseg.validate("notes", labels="parsite")
    assert otsuseg.validate("notes", labels="Parasite").scores == clean
    assert "labelled 'cell'" in cli("validate", "--masks", "notes", "--label", "parasite").stderr
    assert (
        otsuseg.validate("notes", labels=["parasite", "cell"]).scores["a.json"].reference >= 121**2
    )


@pytest.mark.parametrize("style", ["255", "1", "16-bit", "palette", "red"])
@pytest.mark.parametrize("name", ["masks/a.png", "masks/a_mask.png", "photos/a_mask.png"])
def test_any_non_zero_is_parasite(style, name):
    ones = CELL.mask.astype(np.uint8)
    pixels = {
        "255": ones * 255,
        "16-bit": ones.astype(np.uint16),
        "red": np.dstack([ones * 128, ones * 0, ones * 0]),
    }
    picture = PIL.Image.fromarray(pixels.get(style, ones))
    if style == "palette":
        picture.putpalette([0, 0, 0, 128, 0, 0])
    Path(name).parent.mkdir(exist_ok=True)
    picture.save(name)
    assert list(otsuseg.validate(Path(name).parent, images="photos").scores.values()) == [SCORE]


@pytest.mark.parametrize(
    ("name", "pixels", "cause"),
    [
        ("a.png", np.eye(9, dtype=np.uint8), "has 9x9 pixels"),
        ("a.png", CELL.image, "not a mask"),
        ("a.jpg", CELL.mask * np.uint8(255), "JPEG"),
        ("z.png", CELL.mask * np.uint8(255), "no image named z"),
    ],
)
def test_unusable_mask_pictures(name, pixels, cause):
    write_png(Path("masks", name), pixels)
    with pytest.raises(OtsusegError, match=cause):
        otsuseg.validate("masks", images="photos")


@pytest.mark.parametrize("method", ["stain", "global"])
def test_segments_own_output_is_refused(cli, method):
    annotate("c", HEALTHY)
    otsuseg.segment("photos", "out", method=method, masks="masks", labelme="polygons")
    for folder in ("masks", "polygons"):
        result = cli("validate", "--masks", folder, "--images", "photos")
        assert (result.exit_code, result.stdout) == (1, "")
        assert result.stderr.count("against itself") == 2
    with pytest.raises(OtsusegError, match="give the original"):
        otsuseg.validate(A, images="out")


def test_saving_again_is_no_edit_but_a_correction_is():
    otsuseg.segment("photos", "out", masks="masks", labelme="polygons")
    mask = np.array(PIL.Image.open("masks/a.png"))
    write_png(Path("masks/a.png"), mask)
    with pytest.raises(OtsusegError, match="against itself"):
        otsuseg.validate("masks", images="photos")
    mask[:3, :3] = 255
    write_png(Path("masks/a.png"), mask)
    assert 0.9 < otsuseg.validate("masks", images="photos").mean_dice < 1
    edit(Path("polygons/a.json"), shapes=json.loads(A.read_text())["shapes"])
    assert otsuseg.validate("polygons").scores == otsuseg.validate("notes").scores


def test_a_report_among_the_masks_is_not_read_back():
    write_png(Path("masks/a.png"), CELL.mask * np.uint8(255))
    for _ in range(2):
        result = otsuseg.validate("masks", images="photos", out="masks/report")
        assert (result.images, result.errors) == (1, {})


def test_mask_values_are_listed_and_chosen():
    classes = np.where(CELL.mask, 1, 2).astype(np.uint8)
    classes[:20] = 0
    write_png(Path("masks/a.png"), classes)
    with pytest.raises(UsageError, match=r"several values \(1, 2\)"):
        otsuseg.validate("masks", images="photos")
    with pytest.raises(UsageError, match="values"):
        otsuseg.validate("masks", images="photos", labels="3")
    assert otsuseg.validate("masks", images="photos", labels="1").scores == {"a.png": SCORE}
    everything = otsuseg.validate("masks", images="photos", labels="all")
    assert everything.scores["a.png"].reference == np.count_nonzero(classes)


def test_a_cellpose_mask_numbers_its_objects():
    numbered = CELL.mask * (1 + np.arange(len(CELL.mask), dtype=np.uint16) % 2)
    write_png(Path("masks/a_cp_masks.png"), numbered)
    assert list(otsuseg.validate("masks", images="photos").scores.values()) == [SCORE]


def test_a_pair_that_was_renamed_together():
    clean = otsuseg.validate("notes").scores
    shutil.copy("photos/a.png", "notes")
    write_png(Path("notes/IMG_0001.png"), OTHER.image)
    edit(A, imagePath="IMG_0001.png")
    assert otsuseg.validate("notes").scores == clean


def test_the_original_is_scored_unless_it_is_another_picture_by_now():
    clean = otsuseg.validate("notes").scores
    edit(A, imageData=base64.b64encode(encode_jpeg(CELL.image, quality=20)).decode())
    assert otsuseg.validate("notes").scores == clean
    write_png(Path("photos/a.png"), CELL.image[::-1, ::-1])
    assert otsuseg.validate("notes").mean_dice > 0.5
