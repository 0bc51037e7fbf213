"""Options and output shared by the commands that train or score classifiers."""

from collections.abc import Callable
from dataclasses import asdict
from typing import TYPE_CHECKING, Any

import click

from otsuseg.cli.common import EXISTING, PATH, finish, jobs_option, json_option

if TYPE_CHECKING:
    from otsuseg.runs.adaptation import Adaptation
    from otsuseg.workflows.results import Result


def _together(*options: Callable[[Any], Any]) -> Callable[[Any], Any]:
    def decorate(function: Any) -> Any:
        for option in reversed(options):
            function = option(function)
        return function

    return decorate


def _settings(
    context: click.Context, option: click.Option, texts: tuple[str, ...]
) -> dict[str, Any]:
    import tomllib

    settings = {}
    for text in texts:
        name, equals, value = text.partition("=")
        if not equals:
            raise click.BadParameter(f"{text!r} is not NAME=VALUE")
        try:
            settings[name] = tomllib.loads(f"value = {value}")["value"]
        except tomllib.TOMLDecodeError:
            settings[name] = value.strip()  # A word needs no quotes.
    return settings


ensemble_options = _together(
    click.option(
        "--model",
        metavar="RUN",
        multiple=True,
        help="A run folder; several form an ensemble.  [default: the built-in model]",
    ),
    click.option(
        "--weight", "weights", type=float, multiple=True, help="One for each model, in their order."
    ),
)
patient_options = _together(
    click.option("--test-groups", type=EXISTING, help="A list or CSV of the patients to test on."),
    click.option("--patients", type=EXISTING, help="A CSV with file and patient columns."),
    click.option(
        "--patient-pattern",
        metavar="REGEX",
        help="Its first group in a file's name is the patient.",
    ),
)
training_options = _together(
    click.option("--segmented", is_flag=True, help="The model sees segmented images."),
    click.option(
        "--method",
        "segmentation",
        type=click.Choice(["stain", "global"]),
        help="Segment with this method.  [default with --segmented: stain]",
    ),
    click.option(
        "--model",
        help="cnn12 (the default), hybrid, compact, svm, a backbone, or your own FILE.py:FUNCTION.",
    ),
    click.option("--recipe", help="A name from `otsuseg recipes`, or a TOML file."),
    click.option("--epochs", type=int, help="At most this many."),
    click.option("--size", type=int, metavar="PX", help="The side of the network's input."),
    click.option("--seed", type=int, help="Fixes the split and the training.  [default: 0]"),
    click.option("--split", type=click.Choice(["patient", "image"]), help="[default: patient]"),
    patient_options,
    click.option(
        "--positive",
        metavar="CLASS",
        multiple=True,
        help="An infected class, if its name does not say; repeat it for several.",
    ),
    click.option("--init", metavar="RUN", help="Continue from a run, or from `compact`."),
    click.option("--teacher", metavar="RUN", help="Learn from this run's probabilities too."),
    click.option("--backbone", help="The hybrid's second branch.  [default: efficientnet-b7]"),
    click.option("--weights", help="imagenet (the default), none, a file or a Hugging Face name."),
    click.option(
        "--frozen", help="all (the default), none to fine-tune, or the last frozen layer."
    ),
    click.option("--cached-views", type=int, help="Cache a frozen backbone on this many views."),
    click.option(
        "--set",
        "settings",
        multiple=True,
        metavar="NAME=VALUE",
        callback=_settings,
        help="Change any recipe setting.",
    ),
    click.option(
        "--scheduler", metavar="ADDRESS", help="Run folds and trials on this Dask cluster."
    ),
    click.option("--out", type=PATH, help="The run folder.  [default: a new one under runs/]"),
    click.option("--overwrite", is_flag=True, help="Replace a finished run at --out."),
    jobs_option,
    json_option,
)


def finish_result(result: Result, *, as_json: bool) -> None:
    from otsuseg.reports.numbers import interval_text, metric_text, small_class_notes
    from otsuseg.runs.info import INFO_FILE, read_info

    metrics = result.metrics
    count = metrics["patients"]
    patients = f" of {count} patient{'s' * (count > 1)}" if count else ""
    drawn = " drawn" if metrics.get("drawn") else ""
    lines = [
        f"Scored on {metrics['images']:,}{drawn} images{patients}, split by {metrics['split']}."
    ]
    for name in ("accuracy", "precision", "sensitivity", "specificity", "f1", "roc_auc"):
        line = f"  {name:<12}{metric_text(name, metrics[name]):>8}"
        line += f"  (95% interval {interval_text(name, metrics['intervals'][name])})"
        if "folds" in metrics:
            mean, deviation = (metrics["folds"][name][key] for key in ("mean", "deviation"))
            line += f"  folds {metric_text(name, mean)} +- {metric_text(name, deviation)}"
        lines.append(line)
    lines += small_class_notes(metrics["per_class"])
    summary = {**metrics, "out": result.folder}
    is_run = result.folder and (result.folder / INFO_FILE).is_file()
    if is_run and result.folder and (adaptation := read_info(result.folder).adaptation):
        lines += _before_and_after(adaptation)
        summary["adaptation"] = asdict(adaptation)
    if result.folder:
        lines.append(f"Report: {result.folder / 'report.html'}")
    finish(summary, "\n".join(lines), as_json=as_json, failed=len(metrics["failed"]))


def _before_and_after(change: Adaptation) -> list[str]:
    sides = {
        "before": (change.found_before, change.false_before),
        "after": (change.found_after, change.false_after),
    }
    return ["In count, at its threshold, on the test cells:"] + [
        f"  {name:<12}finds {found:,} of {change.infected:,} infected, "
        f"flags {false:,} of {change.healthy:,} healthy"
        for name, (found, false) in sides.items()
    ]
