import pytest

from otsuseg.datasets.classes import positive_class
from otsuseg.datasets.labelled import read_dataset
from otsuseg.datasets.patients import assign_patients, patient_in_name, read_groups
from otsuseg.errors import OtsusegError, UsageError


def dataset(root, *names):
    for name in names:
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).touch()
    return read_dataset(root)


@pytest.mark.parametrize(
    "folders",
    [
        ["Parasitized", "Uninfected"],
        ["Parasitized", "Uninfected", "cell_images/Parasitized", "cell_images/Uninfected"],
        ["cell_images/Parasitized", "cell_images/Uninfected"],
        ["Parasitized/p1", "Parasitized/p2", "Uninfected/p1"],
        ["p1/Parasitized", "p1/Uninfected", "p2/Uninfected"],
        ["Parasitized", "Uninfected", "__MACOSX/Parasitized", ".ipynb_checkpoints"],
        ["test/Parasitized", "test/Uninfected", "train/parasitised", "train/uninfected"],
    ],
)
def test_usual_layouts_have_two_classes(folders, tmp_path):
    found = dataset(tmp_path, *(f"{folder}/a.png" for folder in folders))
    assert found.classes == ("Parasitized", "Uninfected")


def test_a_nested_copy_of_unknown_classes_is_no_class(tmp_path):
    names = ["mild/a.png", "severe/a.png", "copy/mild/a.png", "copy/severe/a.png"]
    assert dataset(tmp_path, *names).classes == ("mild", "severe")


def test_a_given_split_is_read_and_loose_files_are_noted(tmp_path):
    found = dataset(tmp_path, "Train/a/1.png", "val/a/2.png", "test/b/3.png", "stray.png")
    assert [image.subset for image in found.images] == ["train", "test", "validation"]
    assert "stray.png" in found.notes[0]


@pytest.mark.parametrize(
    "infected", ["Parasitized", "parasitised", "Parasite", "Infected", "Positive"]
)
@pytest.mark.parametrize("other", ["Uninfected", "healthy", "Negative"])
def test_infected_is_positive_whatever_the_order(infected, other):
    assert positive_class(sorted([infected, other]), None) == infected


def test_unknown_names_need_a_positive_class():
    with pytest.raises(UsageError, match="--positive"):
        positive_class(["a", "b"], None)
    assert positive_class(["a", "b"], "B") == "b"
    assert positive_class(["a", "b", "c"], None) is None


@pytest.mark.parametrize(
    ("name", "patient"),
    [
        ("x/C47P8thin_Original_Motic_IMG_20150714_093512_cell_109.png", "C47"),
        ("C47P8thinOriginalOlympusCX21_IMG_20150819_115510_cell_130.png", "C47"),
        ("C211ThinF_IMG_20151029_164033_cell_15.png", "C211"),
        ("ward 3__IMG_001_17.png", "ward 3"),
        ("flip__C1ThinF_cell_10.png", "C1"),
        ("aug_0_C99P60ThinF_IMG_20150918_141001_cell_93.png", "C99"),
        ("C1.png", None),
    ],
)
def test_patients_in_names(name, patient):
    assert patient_in_name(name) == patient


def test_patients_from_a_pattern_or_a_table(tmp_path):
    found = dataset(tmp_path, "a/p1-x.png", "b/P1-y.png", "b/p2-z.png")
    (tmp_path / "who.csv").write_text("Filename;Patient ID\na\\p1-x.png;p1\np2-z.jpg;p2\nP1-y;P1")
    for source in ({"pattern": r"^(\w+)-"}, {"table": tmp_path / "who.csv"}):
        assert [s.patient for s in assign_patients(found, **source).images] == ["p1", "p1", "p2"]
    with pytest.raises(OtsusegError, match=r"no patient for b/P1-y\.png"):
        assign_patients(found, pattern=r"p\d")


def test_labels_from_a_table(tmp_path):
    (tmp_path / "l.csv").write_text("Image;Class;Patient\nx\\1.png;infected;a\n2.png;Infected;b\n")
    found = read_dataset(tmp_path / "l.csv")
    assert [(s.name, s.patient) for s in found.images] == [("2.png", "b"), ("x/1.png", "a")]
    assert found.classes == ("infected",)


@pytest.mark.parametrize("text", ["C1\n\nC7\n", "Set;Group\nnih;C1\nnih;C7\n"])
def test_test_groups(text, tmp_path):
    (tmp_path / "groups.csv").write_text(text)
    assert read_groups(tmp_path / "groups.csv") == {"C1", "C7"}


@pytest.mark.parametrize(
    "sides",
    [
        ("training_set", "test_set"),
        ("Train Data", "TestSet"),
        ("data/cells-train", "data/cells-test"),
        ("training data/train", "training data/test"),
    ],
)
def test_a_given_split_is_read_under_longer_names(sides, tmp_path):
    found = dataset(tmp_path, *(f"{side}/{label}/1.png" for side in sides for label in "ab"))
    assert found.classes == ("a", "b")
    for side, subset in zip(sides, ("train", "test"), strict=True):
        assert {i.subset for i in found.images if i.name.startswith(f"{side}/")} == {subset}


def test_a_patient_called_test_is_no_test_side(tmp_path):
    found = dataset(tmp_path, "Infected/test_1/a.png", "Infected/p2/a.png", "Healthy/p2/a.png")
    assert {image.subset for image in found.images} == {None}


@pytest.mark.parametrize("way", ["{patient}/{label}", "{label}/{patient}"])
@pytest.mark.parametrize(
    ("patients", "labels"),
    [
        (("pat1", "pat2", "pat3"), ("rbc", "ring")),
        (("ann", "bob", "cem"), ("rbc", "ring")),
        (("01", "02"), ("mild", "none", "severe")),
    ],
)
def test_patients_folders_are_not_classes(way, patients, labels, tmp_path):
    names = (way.format(patient=p, label=label) + "/1.png" for p in patients for label in labels)
    assert dataset(tmp_path, *names).classes == labels


def test_a_layout_that_reads_both_ways_is_noted(tmp_path):
    found = dataset(tmp_path, *(f"{p}/{c}/1.png" for p in ("ann", "bob") for c in ("mild", "bad")))
    assert "If bad, mild were meant" in found.notes[0]
