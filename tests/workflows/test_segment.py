import json
import shutil

import numpy as np
import PIL.Image
import pytest

import otsuseg
from otsuseg.datasets.drawn import draw_cell
from otsuseg.errors import OtsusegError, UsageError
from otsuseg.files import read_table
from otsuseg.images import find_images, read_image, write_png
from otsuseg.images.stamp import read_stamp, segmented_with
from otsuseg.segmentation import parasite_mask, segment_image

INFECTED, HEALTHY = (draw_cell(1, infected=infected).image for infected in (True, False))
SIDES = ("masks", "overlays", "panels", "labelme")


@pytest.fixture(autouse=True)
def cells(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_png(tmp_path / "in/sick/a.png", INFECTED)
    write_png(tmp_path / "in/well/b.png", HEALTHY)


def tree(folder):
    return {
        p.relative_to(folder).as_posix(): p.read_bytes() for p in folder.rglob("*") if p.is_file()
    }


def original_name(path):
    return read_stamp(path).source.rpartition("/")[2]


def found(folder):
    return [path.relative_to(folder).as_posix() for path in find_images(folder)]


def rows(folder):
    return {row["file"]: row for row in read_table(folder / "segmentation.csv", ["file"])}


def with_sides(out, **options):
    return otsuseg.segment("in", out, **{kind: f"{out}/{kind}" for kind in SIDES}, **options)


def test_every_output(cli, tmp_path):
    result = cli("segment", "in", "out", "--json", *(f"--{kind}=out/{kind}" for kind in SIDES))
    assert result.exit_code == 0
    assert json.loads(result.stdout).items() >= {"images": 2, "with_mask": 1, "failed": 0}.items()
    out, mask = tmp_path / "out", parasite_mask(INFECTED)
    assert found(out) == ["sick/a.png", "well/b.png"]
    assert np.array_equal(read_image(out / "sick/a.png"), segment_image(INFECTED))
    assert np.array_equal(PIL.Image.open(out / "masks/sick/a.png"), mask * 255)
    assert (read_image(out / "overlays/sick/a.png") == (0, 255, 0)).all(axis=2).any()
    assert np.array_equal(read_image(out / "overlays/well/b.png"), HEALTHY)
    assert read_image(out / "panels/sick/a.png").shape[1] > 4 * 256
    document = json.loads((out / "labelme/sick/a.json").read_text())
    assert document["imagePath"] == "../../../in/sick/a.png"
    assert rows(out)["sick/a.png"]["mask_pixels"] == str(mask.sum())


def test_output_is_recognised_wherever_it_goes(tmp_path):
    PIL.Image.fromarray(INFECTED).save("in/sick/C1_cell.TIF")
    otsuseg.segment("in", "out", method="global", masks="out/a-masks")
    shutil.copy("out/sick/C1_cell.png", "copy.png")
    for name in ("out/well/b.png", "out/sick/a.png", "copy.png"):
        assert segmented_with(tmp_path / name) == "global"
    for name in ("in", "in/sick/a.png", "out/a-masks", "out/a-masks/sick/a.png"):
        assert segmented_with(tmp_path / name) is None
    assert original_name(tmp_path / "copy.png") == "C1_cell.TIF"


def test_formats_and_names_give_the_same_result(tmp_path):
    picture = PIL.Image.fromarray(INFECTED)
    for name in ("x 1.TIF", "é.bmp", "细胞.webp", "=cmd().png"):
        picture.save(f"in/{name}", lossless=True)
    picture.save("in/really-png.jpg", "PNG")
    inside = INFECTED.any(axis=2, keepdims=True)
    see_through = np.dstack([np.where(inside, INFECTED, 255), inside * 255]).astype(np.uint8)
    PIL.Image.fromarray(see_through).save("in/rgba.png")
    write_png(tmp_path / "in/deep.png", INFECTED.astype(np.uint16) * 16)
    exif = PIL.Image.Exif()
    exif[274] = 6
    picture.rotate(90, expand=True).save("in/turned.png", exif=exif)
    for junk in ("Thumbs.db", ".DS_Store", "._x.png", "__MACOSX/x.png", ".ipynb_checkpoints/x.png"):
        (tmp_path / "in" / junk).parent.mkdir(exist_ok=True)
        (tmp_path / "in" / junk).write_bytes(b"junk")
    result = otsuseg.segment("in", "out")
    assert (result.images, result.failed) == (10, 0)
    for path in (tmp_path / "out").glob("*.png"):
        assert np.array_equal(read_image(path), segment_image(INFECTED)), path
    assert "\n'=cmd().png,'=cmd().png," in result.table.read_text("utf-8")


def test_bad_files_are_named_and_the_rest_is_done(cli, tmp_path):
    bad = {
        "empty.png": (b"", "empty"),
        "cut.png": ((tmp_path / "in/sick/a.png").read_bytes()[:900], "truncated"),
        "text.jpg": (b"hello", "not a picture"),
        "phone.heic": (b"\0\0\0\x18ftypheic" + bytes(40), "HEIC"),
    }
    for name, (content, _) in bad.items():
        (tmp_path / "in" / name).write_bytes(content)
    result = cli("segment", "in", "out")
    assert result.exit_code == 1
    assert found(tmp_path / "out") == ["sick/a.png", "well/b.png"]
    for name, (_, cause) in bad.items():
        assert name in result.stderr
        assert cause in rows(tmp_path / "out")[name]["status"]


def test_namesakes_are_all_kept(tmp_path):
    names = ("a.jpg", "A.bmp", "a.jpg.png", "a.jpg.tif")
    for name in names:
        PIL.Image.fromarray(HEALTHY).save(f"in/sick/{name}")
    otsuseg.segment("in", "out")
    outputs = list(find_images(tmp_path / "out/sick"))
    assert len({path.name.lower() for path in outputs}) == 5
    assert {original_name(path) for path in outputs} == {"a.png", *names}
    assert original_name(tmp_path / "out/sick/a.png") == "a.png"


@pytest.mark.parametrize(
    "words",
    [
        "in in",
        "in/sick/a.png in/sick",
        "in in/sick",
        "in in/sick/a.png",
        "in out --masks in",
        "in out --masks in/sick",
        "in out --masks out",
        "in out --masks out/sick",
        "in out --masks side --overlays side",
        "missing out",
    ],
)
def test_folders_that_would_mix_are_refused(cli, tmp_path, words):
    before = tree(tmp_path)
    assert cli("segment", *words.split()).exit_code == 2
    assert tree(tmp_path) == before


def test_output_inside_the_input_is_never_read_back(tmp_path):
    for _ in range(2):
        result = otsuseg.segment("in", "in/out", masks="in/masks", labelme="in")
        assert (result.images, result.failed) == (2, 0)
    assert found(tmp_path / "in") == found(tmp_path / "in/out") == ["sick/a.png", "well/b.png"]
    with pytest.raises(OtsusegError, match="give the original"):
        otsuseg.segment("in/out", "twice")


def test_a_rerun_skips_finished_files_and_mends_cut_ones(tmp_path):
    with_sides("out")
    finished = tree(tmp_path / "out")
    (tmp_path / "out/sick/a.png").write_bytes(finished["sick/a.png"][:500])
    (tmp_path / "out/masks/well/b.png").unlink()
    assert with_sides("out").reused == 1
    assert tree(tmp_path / "out") == finished


@pytest.mark.parametrize(
    "change",
    [
        lambda source: {"method": "global"},
        lambda source: write_png(source / "sick/a.png", HEALTHY),
        lambda source: (source / "sick/a.png").write_bytes(b"") or None,
        lambda source: shutil.rmtree(source / "well"),
        lambda source: PIL.Image.fromarray(HEALTHY).save(source / "sick/A.jpg"),
    ],
    ids=["method", "replaced", "damaged", "removed", "namesake"],
)
def test_overwriting_after_a_change_equals_a_fresh_run(tmp_path, change):
    with_sides("out")
    options = change(tmp_path / "in") or {}
    with_sides("out", overwrite=True, **options)
    with_sides("fresh", **options)
    assert tree(tmp_path / "out") == tree(tmp_path / "fresh")
    assert (tmp_path / "out/well").exists() == (tmp_path / "in/well").exists()


def test_stale_side_outputs_in_out_go_even_when_not_asked_for(tmp_path):
    with_sides("out")
    otsuseg.segment("in", "out")
    assert (tmp_path / "out/masks/sick/a.png").exists()
    otsuseg.segment("in", "out", method="global")
    visible = [name for name in tree(tmp_path / "out") if ".otsuseg" not in name]
    assert sorted(visible) == ["segmentation.csv", "sick/a.png", "well/b.png"]


def test_peoples_files_survive_every_rerun(tmp_path):
    with_sides("out")
    out = tmp_path / "out"
    write_png(out / "masks/sick/a.png", np.eye(9, dtype=np.uint8))
    write_png(out / "well/b.png", INFECTED)
    write_png(out / "sick/mine.png", INFECTED)
    shutil.copy(out / "sick/a.png", out / "sick/favourite.png")
    polygons = out / "labelme/sick/a.json"
    polygons.write_text(polygons.read_text().replace("parasite", "ring"))
    names = "masks/sick/a.png well/b.png sick/mine.png sick/favourite.png labelme/sick/a.json"
    theirs = {name: tree(out)[name] for name in names.split()}
    result = with_sides("out", method="global")
    assert (result.kept, result.failed) == (2, 1)
    shutil.rmtree("in/sick")
    with_sides("out", overwrite=True)
    assert tree(out).items() >= theirs.items()


def test_another_inputs_results_are_not_deleted(tmp_path):
    otsuseg.segment("in/sick", "out")
    with pytest.raises(UsageError, match="another input"):
        otsuseg.segment("in/well", "out")
    assert found(tmp_path / "out") == ["a.png"]


def test_single_files_add_up(tmp_path):
    otsuseg.segment("in/sick/a.png", "out")
    otsuseg.segment("in/well/b.png", "out")
    assert found(tmp_path / "out") == list(rows(tmp_path / "out")) == ["a.png", "b.png"]
    with pytest.raises(UsageError, match="another way"):
        otsuseg.segment("in/well/b.png", "out", method="global")


def test_an_emptied_input_deletes_nothing(tmp_path):
    otsuseg.segment("in", "out")
    shutil.rmtree("in/sick")
    shutil.rmtree("in/well")
    with pytest.raises(OtsusegError, match="no pictures"):
        otsuseg.segment("in", "out")
    assert len(found(tmp_path / "out")) == 2


def test_real_format_suites(real_data):
    result = otsuseg.segment(real_data / "formats", "out")
    assert (result.images, result.failed) == (len(found(real_data / "formats")), 0)
