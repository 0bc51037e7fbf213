"""A sample's count in sentences, which suit the command line and the web app alike."""

from otsuseg.smears import RED_LABELS, Finding, SampleCount, Stage
from otsuseg.smears.pooling import ENOUGH_RED_CELLS


def headline(sample: SampleCount) -> str:
    """Return the result in one or two sentences."""
    if not sample.red_cells:
        return "No usable field, so nothing was counted."
    if sample.interval_percent is None:
        return "No figure is given: this model learned from drawn cells, and knows no real blood."
    low, high = map(percent, sample.interval_percent)
    cells = f"{sample.red_cells:,} red cells"
    flagged = f"{sample.infected_cells:,} of {cells}"
    share = percent(sample.parasitaemia_percent or 0)
    match sample.finding:
        case Finding.NONE_SEEN:
            but = ", apart from gametocytes" if sample.gametocytes else ""
            return f"None seen in {cells}{but}. The parasitaemia could still be up to {high}."
        case Finding.WITHIN_FALSE_POSITIVES:
            return (
                f"{flagged} flagged ({share}), which false positives alone could explain. "
                f"The parasitaemia is between 0% and {high}; no density is given."
            )
        case Finding.ERROR_RATE_UNKNOWN:
            return (
                f"{flagged} flagged ({share}; {low} to {high} from sampling alone). This model's "
                "false-positive rate is not known, so no density is given: confirm the flagged "
                "cells, or measure it on a negative slide."
            )
    found = f"Parasitaemia {share} (95% interval {low} to {high}): {flagged} infected."
    if sample.interval_per_ul is None:
        return found
    density, least, most = map(_rough, (sample.parasites_per_ul, *sample.interval_per_ul))
    return f"{found} About {density} parasites per microlitre ({least} to {most})."


def breakdown(sample: SampleCount) -> str:
    """Return the stages, and the asexual parasitaemia where gametocytes were looked for."""
    if not sample.stages:
        return "Stages were not looked for, so any gametocytes count as infected."
    counts = {f"{stage}s": sample.stages[stage] for stage in Stage}
    parts = [f"{name} {count:,}" for name, count in counts.items() if count is not None]
    if unknown := sample.stages["not_staged"]:
        parts.append(f"not staged {unknown:,}")
    text = f"Stages: {', '.join(parts)}."
    if unsought := [name for name, count in counts.items() if count is None]:
        text += f" Not looked for: {', '.join(unsought)}."
    if sample.gametocytes:
        text += (
            f" Gametocytes that a person marked ({sample.gametocytes}) do not count as infected."
        )
    if sample.asexual_percent is not None and not unknown:
        text += f" Asexual parasitaemia {percent(sample.asexual_percent)}."
    return text


def cautions(sample: SampleCount) -> list[str]:
    """Return what the reader must know before using the result."""
    lines = []
    if sample.red_cells and not sample.reviewed:
        lines.append("Unreviewed: a person has not yet confirmed every field.")
    if sample.red_cells and sample.too_few_cells:
        lines.append(
            f"Too few cells: {sample.red_cells:,} were counted, and a close count needs "
            f"{ENOUGH_RED_CELLS:,}. Add more fields."
        )
    if left_out := sum(field.refusal is not None for field in sample.fields):
        lines.append(f"Photos left out: {left_out} of {len(sample.fields)}.")
    return lines


def basis(sample: SampleCount, *, taught: bool = False) -> list[str]:
    """Return what the figures rest on."""
    lines = []
    errors = sample.errors
    limits = errors and errors.between_labs
    if errors and limits and not sample.controlled:
        most = percent(100 * limits.most_false_positives)
        lines.append(
            f"The interval allows for a lab in which up to {most} of healthy cells are flagged. "
            "A review, or a negative slide as a control, narrows it."
        )
    elif errors:
        source = "the control slide" if sample.controlled else "the model's own test"
        rate = percent(100 * errors.false_positives / max(errors.negatives, 1))
        lines.append(
            f"False positives: {rate} ({errors.false_positives:,} of {errors.negatives:,} "
            f"uninfected cells) in {source}."
        )
    if errors and errors.positives:
        worst = f", and may find only {limits.least_sensitivity:.0%} in yours" if limits else ""
        lines.append(
            f"The interval allows for missed cells: the model found {errors.true_positives:,} of "
            f"{errors.positives:,} infected cells in other labs{worst}."
        )
    else:
        lines.append("The model's sensitivity is not known, so the interval leaves it out.")
    if taught:
        lines.append(
            "Reviewed cells are no random sample, so the taught model claims no better rates than "
            "the built-in one."
        )
    if repeats := sum(cell.repeat for f in sample.fields for cell in f.labelled(*RED_LABELS)):
        lines.append(f"Photos overlap: {repeats:,} repeated red cells were counted once.")
    if sample.parasites_per_ul is not None:
        origin = "uses the supplied" if sample.red_cells_per_ul else "assumes"
        lines.append(f"The density {origin} {sample.blood_count:,.0f} red cells per microlitre.")
    return [*lines, "Thin films only. The species is not determined."]


def percent(value: float) -> str:
    return f"{value:.2g}%" if 0 < value < 0.1 else f"{value:.2f}%"


def _rough(count: int | None) -> str:
    """Three significant figures: more would claim a precision that no count has."""
    return f"{float(f'{count:.3g}'):,.0f}"
