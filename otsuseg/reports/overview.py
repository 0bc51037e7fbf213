"""One page for all samples of a results folder, and their agreement with manual counts."""

from collections.abc import Sequence
from urllib.parse import quote

from otsuseg.reports.count_tables import Summary
from otsuseg.reports.count_text import percent
from otsuseg.reports.page import data_url, render_page
from otsuseg.scoring.agreement import Agreement, agreement

FINDINGS = {
    "parasites_seen": "Parasites seen",
    "within_false_positives": "Uncertain",
    "error_rate_unknown": "Error rate unknown",
    "none_seen": "None seen",
    "no_usable_field": "No usable field",
}


def overview_page(summaries: Sequence[Summary], folders: Sequence[str], plot: bytes | None) -> str:
    highest = max((s["interval_percent"] or (0, 0))[1] for s in summaries)
    return render_page(
        "overview.html",
        rows=[
            (s, f"./{quote(folder)}/report.html")
            for s, folder in zip(summaries, folders, strict=True)
        ],
        titles=list(dict.fromkeys(title for s in summaries for title in s["sheet"])),
        staged=any(s["stages"] for s in summaries),
        manual=any(s["manual_percent"] is not None for s in summaries),
        scale=100 / (highest or 1),
        agreement=agreement_text(manual_agreement(summaries)),
        plot=plot and data_url(plot, "image/svg+xml"),
        findings=FINDINGS,
        percent=percent,
    )


def manual_pairs(summaries: Sequence[Summary]) -> tuple[list[float], list[float]]:
    """Our percentages and the manual ones, of the samples that have both."""
    pairs = [(s["parasitaemia_percent"], s["manual_percent"]) for s in summaries]
    both = [pair for pair in pairs if None not in pair]
    return [ours for ours, _ in both], [theirs for _, theirs in both]


def manual_agreement(summaries: Sequence[Summary]) -> Agreement | None:
    ours, theirs = manual_pairs(summaries)
    return agreement(ours, theirs) if ours else None


def agreement_text(found: Agreement | None) -> str:
    if not found:
        return "Bias and limits need three samples with a manual percentage."
    (least, most), (low, high) = found.bias_interval, found.limits
    return (
        f"Against the manual counts of {found.samples} samples, the bias is {found.bias:+z.2f} "
        f"percentage points (95% interval {least:+z.2f} to {most:+z.2f}), and the limits of "
        f"agreement are {low:+z.2f} to {high:+z.2f}."
    )


def agreement_plot(summaries: Sequence[Summary]) -> bytes | None:
    """An SVG of one count against the other, and of their difference against their mean."""
    ours, theirs = manual_pairs(summaries)
    if not ours:
        return None
    from otsuseg.reports.figures import BLUE, GREY, ORANGE, figure_bytes, new_figure

    figure, found = new_figure(7.2, 3.2), agreement(ours, theirs)
    left, right = figure.subplots(1, 2)
    top = 1.06 * max(*ours, *theirs, 0.1)
    left.plot([0, top], [0, top], color=GREY, linewidth=0.8)
    left.scatter(theirs, ours, s=16, color=BLUE, clip_on=False, zorder=3)
    left.set(xlabel="Manual count (%)", ylabel="otsuseg (%)", xlim=(0, top), ylim=(0, top))
    pairs = list(zip(ours, theirs, strict=True))
    right.axhline(0, color=GREY, linewidth=0.8)
    right.scatter([(a + b) / 2 for a, b in pairs], [a - b for a, b in pairs], s=16, color=BLUE)
    right.set(xlabel="Mean of the two (%)", ylabel="otsuseg less manual (points)")
    if found:
        levels = (found.limits[0], found.bias, found.limits[1])
        for level, name, style in zip(levels, ("limit", "bias", "limit"), ":-:", strict=True):
            right.axhline(level, color=ORANGE, linewidth=1, linestyle=style)
            place = right.get_yaxis_transform()
            right.text(1.02, level, f"{name} {level:+z.2f}", transform=place, va="center")
    return figure_bytes(figure, "svg")
