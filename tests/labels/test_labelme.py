import base64
import json

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from otsuseg.datasets.drawn import draw_cell
from otsuseg.errors import OtsusegError
from otsuseg.images import encode_png, read_image
from otsuseg.labels import Shape, labelme, rasterize, read_labelme, write_labelme
from otsuseg.labels.export import is_untouched
from otsuseg.scoring.overlap import overlap
from otsuseg.segmentation import parasite_mask

SIZE = (40, 50)
TRIANGLE = [[5, 5], [30, 8], [12, 30]]
PATCH = base64.b64encode(encode_png(np.eye(6, dtype=np.uint8))).decode()


def saved(folder, *shapes, **entries):
    path = folder / "a.json"
    shapes = [{"label": "parasite", **shape} for shape in shapes]
    path.write_text(json.dumps({"shapes": shapes, "imagePath": "a.png", **entries}))
    return path


def drawn(folder, *shapes):
    return read_labelme(saved(folder, *shapes)).mask(SIZE, labels=["parasite"])


# Pixel counts and sums of flat positions of LabelMe 6.3.1's own export; 7.9 rounds a mask's corner.
@pytest.mark.parametrize(
    ("kind", "points", "expected"),
    [
        (None, [[5, 5], [30, 8], [12, 30]], (328, 244624)),
        ("polygon", [[5.6, 5.2], [60.5, 8.9], [12.4, 30.7]], (670, 508971)),
        ("rectangle", [[30.5, 20.5], [4.2, 6.8]], (405, 270135)),
        ("circle", [[20.3, 18.6], [27.1, 25.9]], (349, 321080)),
        ("oriented_rectangle", [[10, 5], [30, 15], [25, 25], [5, 15]], (266, 204155)),
        ("rotation", [[10, 5], [30, 15], [25, 25], [5, 15]], (266, 204155)),
        ("point", [[20.5, 20.5]], (97, 98940)),
        ("line", [[5, 5], [30, 8]], (241, 88688)),
        ("linestrip", [[5, 5], [30, 8], [12, 30]], (482, 345666)),
        ("mask", [[3.7, 4.2], [8.7, 9.2]], (6, 1989)),
    ],
)
def test_each_shape_type_has_labelmes_pixels(tmp_path, kind, points, expected):
    mask = drawn(tmp_path, {"shape_type": kind, "points": points, "mask": PATCH})
    assert (mask.sum(), np.flatnonzero(mask).sum()) == expected


corner = st.tuples(st.integers(-10, 60), st.integers(-10, 60))


@given(corner, corner)
def test_a_rectangle_is_the_same_from_any_corner(first, second):
    (left, right), (top, bottom) = map(sorted, zip(first, second, strict=True))
    y, x = np.indices(SIZE)
    expected = (left <= x) & (x <= right) & (top <= y) & (y <= bottom)
    assert np.array_equal(rasterize([Shape("p", "rectangle", (first, second))], SIZE), expected)


@given(st.lists(st.lists(corner, min_size=3, max_size=7), max_size=4))
def test_shapes_add_up_to_their_union(outlines):
    shapes = [Shape("p", "polygon", tuple(points)) for points in outlines]
    union = np.zeros(SIZE, bool)
    for shape in shapes:
        union |= rasterize([shape], SIZE)
    assert np.array_equal(rasterize(shapes, SIZE), union)


def test_background_shapes_cut_holes(tmp_path):
    box = {"shape_type": "rectangle", "points": [[0, 0], [9, 9]]}
    hole = {"label": "_background_", "shape_type": "rectangle", "points": [[2, 2], [3, 3]]}
    assert drawn(tmp_path, box, hole).sum() == 96
    assert not drawn(tmp_path).any()


@pytest.mark.parametrize(
    ("shape", "cause"),
    [
        ({"points": TRIANGLE[:2]}, "polygon needs 3"),
        ({"points": [[1, 1]] * 20_001}, "20,000 points"),
        ({"points": [[1, float("nan")]] * 3}, "numbers"),
        ({"points": [[1, 1], [1e9, 1]], "shape_type": "circle"}, "100,000"),
        ({"points": [["1", "2"]] * 3}, "numbers"),
        ({"points": TRIANGLE, "shape_type": "star"}, "star"),
        ({"points": TRIANGLE[:2], "shape_type": "mask"}, "without mask data"),
        ({"points": TRIANGLE, "label": None}, "no label"),
    ],
)
def test_a_bad_shape_is_named_with_its_file(tmp_path, shape, cause):
    with pytest.raises(OtsusegError, match=rf"a\.json: shape 2 .*{cause}"):
        drawn(tmp_path, {"points": TRIANGLE}, shape)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ('{"shapes": [], "imagePath": "é.png"}'.encode("cp1252"), "UTF-8"),
        ('{"shapes": []}'.encode("utf-16"), "UTF-8"),
        (b'{"shapes": [', "not valid JSON"),
        (b'{"images": []}', "not a LabelMe file"),
        (b'{"shapes": [], "imageWidth": "wide"}', "imageWidth"),
        (b"[1,1]," * 200_001, "limit of 200,000 points"),
    ],
    ids=range(6),
)
def test_a_bad_file_is_named_with_its_cause(tmp_path, content, cause):
    (tmp_path / "a.json").write_bytes(content)
    with pytest.raises(OtsusegError, match=rf"a\.json: .*{cause}"):
        read_labelme(tmp_path / "a.json")


def test_a_file_over_the_size_limit_is_not_read(tmp_path):
    with open(tmp_path / "a.json", "wb") as file:
        file.truncate(labelme.MAX_FILE_BYTES + 1)
    with pytest.raises(OtsusegError, match="64 MB"):
        read_labelme(tmp_path / "a.json")


def test_written_polygons_follow_the_mask(tmp_path):
    mask = parasite_mask(draw_cell(3, infected=True).image)
    mask[0, 0] = True
    write_labelme(tmp_path / "a.json", mask, image_path="a.png", generated=False)
    annotation = read_labelme(tmp_path / "a.json")
    again = annotation.mask(mask.shape, labels=["Parasite"])
    assert overlap(mask, again).dice > 0.96
    assert again[0, 0]
    assert not annotation.unedited


@pytest.mark.parametrize(
    ("edit", "unedited"),
    [
        (lambda document: document.update(version="6.3.1"), True),
        (lambda document: document["shapes"][0].update(label="ring"), True),
        (lambda document: document["shapes"][0]["points"].append([1, 1]), False),
        (lambda document: document["flags"].update(checked=True), False),
    ],
)
def test_any_edit_protects_a_file_but_only_a_review_makes_it_a_reference(tmp_path, edit, unedited):
    path = tmp_path / "a.json"
    write_labelme(path, draw_cell(3, infected=True).mask, image_path="a.png")
    assert is_untouched(path)
    document = json.loads(path.read_text())
    edit(document)
    path.write_text(json.dumps(document, indent=2))
    assert not is_untouched(path)
    assert read_labelme(path).unedited == unedited


def test_real_files_of_four_versions(real_data):
    paths = sorted((real_data / "formats" / "labelme").glob("*/*.json"))
    assert len(paths) == 4
    for annotation in map(read_labelme, paths):
        beside = annotation.path.parent / annotation.image_path
        image = annotation.embedded_image() if annotation.image_data else read_image(beside)
        for label in annotation.labels:
            assert 0 < annotation.mask(image.shape[:2], labels=[label]).mean() < 1
