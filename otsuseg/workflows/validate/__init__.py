"""Score the segmentation against masks that people have drawn."""

from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

from otsuseg.datasets.labelled import Dataset, LabelledImage
from otsuseg.datasets.patients import assign_patients
from otsuseg.errors import OtsusegError, UsageError
from otsuseg.files import write_bytes, write_csv
from otsuseg.files.output import Output, PathLike, claim, places
from otsuseg.images import Image, Mask
from otsuseg.images.find import hide_pictures
from otsuseg.labels.references import SELF_SCORING, Reference, is_labelme
from otsuseg.pool import map_in_order
from otsuseg.progress import log, track
from otsuseg.scoring.overlap import MeanOverlap, Overlap, mean_overlap, overlap
from otsuseg.segmentation import parasite_mask
from otsuseg.workflows.segment import check_method
from otsuseg.workflows.validate.inputs import check_values, choose_labels, gather

TABLE, PICTURE = "validation.csv", "worst-cases.png"
_COLUMNS = ("file", "image", "dice", "iou", "reference_pixels", "predicted_pixels", "status")
_WORST_CASES = 12


@dataclass(frozen=True)
class ValidateResult(MeanOverlap):
    """The means, and each file's own score or the cause of its failure, by relative name."""

    method: str
    labels: tuple[str, ...]
    scores: dict[str, Overlap]
    errors: dict[str, str]
    out: Path | None = None
    patients: int = 0
    """How many are known. An image without one counts as independent of the others."""

    def summary(self) -> dict[str, Any]:
        """Return the means and counts, without each file's entry."""
        brief = {key: value for key, value in vars(self).items() if key not in ("scores", "errors")}
        return brief | {"failed": len(self.errors)}


def validate(
    masks: PathLike,
    *,
    images: PathLike | None = None,
    method: str = "stain",
    labels: str | Sequence[str] = (),
    patients: PathLike | None = None,
    patient_pattern: str | None = None,
    out: PathLike | None = None,
    overwrite: bool = False,
    jobs: int | None = None,
) -> ValidateResult:
    """Segment each annotated image, and compare the mask with its reference by Dice and IoU.

    A file that cannot be scored is logged and listed in `errors`; the rest are done.

    Args:
        masks: A LabelMe file or mask picture, or a folder that is searched for them.
        images: Where the images are, unless the LabelMe files tell.
        method: `stain` or `global`.
        labels: The LabelMe labels or mask values that mean parasite, if there are several.
        patients: A CSV file with `file` and `patient`, for the intervals.
        patient_pattern: A regular expression whose first group is the patient in an image's name.
        out: Folder for `validation.csv` and `worst-cases.png`; None writes nothing.
        overwrite: Replace other results in `out`.
        jobs: Worker processes; None is one for each core.

    >>> validate("annotations").mean_dice > 0.6
    True
    """
    check_method(method)
    root, image_root = Path(masks), Path(images) if images is not None else None
    labels = [labels] if isinstance(labels, str) else labels
    table = Path(patients) if patients else None
    assign = partial(assign_patients, table=table, pattern=patient_pattern)
    if out is None:
        return _scored(root, image_root, method, labels, assign, jobs)[0]
    _check_out(Path(out), root, image_root)
    inputs, writes = places(root, image_root), (TABLE, PICTURE)
    with claim(
        out, command="validate", inputs=inputs, writes=writes, overwrite=overwrite
    ) as output:
        report, references = _scored(root, image_root, method, labels, assign, jobs)
        _write(output, report, references)
    return replace(report, out=output.path)


def _scored(
    root: Path,
    image_root: Path | None,
    method: str,
    labels: Sequence[str],
    assign: Callable[[Dataset], Dataset],
    jobs: int | None,
) -> tuple[ValidateResult, dict[str, Reference]]:
    inputs = gather(root, image_root)
    has_pictures = not all(is_labelme(reference.path) for reference in inputs.references)
    chosen = choose_labels(inputs.labels, labels, complete=not has_pictures)
    depth = len(root.parts) if root.is_dir() else -1

    def name(path: Path) -> str:
        return "/".join(path.parts[depth:])

    errors = {name(path): cause for path, cause in inputs.errors.items()}
    references = {name(reference.path): reference for reference in inputs.references}
    named = (LabelledImage((r.image or r.path).as_posix(), "") for r in references.values())
    owners = dict(
        zip(references, assign(Dataset(image_root or root, tuple(named))).images, strict=True)
    )
    work = partial(_score, method, chosen)
    results = map_in_order(work, references.values(), jobs=jobs, chunk_size=16)
    scores, values = {}, list[set[str]]()
    for file, result in zip(
        references, track(results, "Scoring", total=len(references)), strict=True
    ):
        if isinstance(result, str):
            errors[file] = result
        else:
            scores[file] = result[0]
            values.append(result[1])
    if has_pictures and scores:
        check_values(values, inputs.labels, chosen if labels else ())
    causes = list(errors.values())
    for cause in causes if scores else causes[:-1]:
        log.warning("%s", cause)
    if not scores:
        raise OtsusegError(causes[-1] + ("\nNothing could be scored." if causes[1:] else ""))

    means = asdict(mean_overlap(list(scores.values()), [owners[file].group for file in scores]))
    known = len({owners[file].patient for file in scores} - {None})
    report = ValidateResult(
        **means, method=method, labels=chosen, scores=scores, errors=errors, patients=known
    )
    return report, references


def _compare(method: str, labels: Sequence[str], reference: Reference) -> tuple[Image, Mask, Mask]:
    image, truth, _ = reference.load(labels)
    return image, truth, parasite_mask(image, method=method)


def _score(
    method: str, labels: Sequence[str], reference: Reference
) -> tuple[Overlap, set[str]] | str:
    try:
        image, truth, values = reference.load(labels)
        score = overlap(truth, parasite_mask(image, method=method))
    except OtsusegError as error:
        return str(error)
    # Saving a mask again drops its stamp, but nobody draws this method's margin to the pixel.
    if method == "stain" and score.dice == 1:
        return f"{reference.path}: {SELF_SCORING}"
    return score, values


def _check_out(out: Path, *inputs: Path | None) -> None:
    if any(folder and folder.resolve() == out.resolve() for folder in inputs):
        raise UsageError(f"--out needs a folder of its own, and {out} holds the input")


def _write(output: Output, report: ValidateResult, references: dict[str, Reference]) -> None:
    from otsuseg.reports.worst_cases import worst_cases_png

    out = output.staged
    hide_pictures(output)
    rows: list[list[object]] = [[file, *[""] * 5, cause] for file, cause in report.errors.items()]
    for file, score in report.scores.items():
        measures = [value and round(value, 4) for value in (score.dice, score.iou)]
        status = "both empty" if score.dice is None else "ok"
        image = references[file].image or "embedded"
        rows.append([file, str(image), *measures, score.reference, score.predicted, status])
    write_csv(out / TABLE, _COLUMNS, sorted(rows, key=lambda row: str(row[0])))

    ranked = sorted((s.dice, file) for file, s in report.scores.items() if s.dice is not None)
    worst = ranked[:_WORST_CASES]
    cases = (
        (file, dice, *_compare(report.method, report.labels, references[file]))
        for dice, file in worst
    )
    write_bytes(out / PICTURE, worst_cases_png(cases, count=len(worst)))
    output.publish()
