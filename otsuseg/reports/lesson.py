"""How teaching went, in sentences."""

from otsuseg.smears.lessons import Lesson, StageCheck
from otsuseg.smears.teaching import FEWEST_OF_A_STAGE, FEWEST_OF_EACH, FEWEST_STAGED

_FEW_ANSWERS = 50


def lesson_lines(lesson: Lesson) -> list[str]:
    before, after = lesson.before, lesson.after
    answers = before.infected + before.uninfected
    lines = [f"Reviewed cells: {before.infected:,} infected and {before.uninfected:,} uninfected."]
    if not lesson.enough:
        lines.append(
            f"That is too little to go on: it needs {FEWEST_OF_EACH} of each, from at least two "
            "fields. The model flags just as the built-in one does."
        )
    else:
        lines += [
            f"On {'samples' if lesson.by_sample else 'fields'} that it did not learn from, "
            "before and after:",
            f"  Infected cells found: {before.found:,} before, {after.found:,} after.",
            f"  Uninfected cells flagged: {before.false_flags:,} before, "
            f"{after.false_flags:,} after.",
            f"  Unreviewed cells: {after.new_flags:,} more are flagged, and "
            f"{after.lost_flags:,} no longer.",
            "The reviewed cells are the hard ones, so these are no error rates of a whole sample.",
        ]
        if not lesson.learned:
            lines.append("That is no gain, so the model flags just as the built-in one does.")
        if answers < _FEW_ANSWERS:
            lines.append("This is little to go on; about 100 reviewed cells teach it more.")
    return lines + ([_stages(lesson.stages)] if lesson.stages else [])


def _stages(check: StageCheck) -> str:
    if check.learned:
        return (
            f"Stages learned: {', '.join(check.learned)}. Held back, {check.right:,} of "
            f"{check.cells:,} staged cells were named rightly; always naming the commonest "
            f"stage would give {check.commonest:,}."
        )
    return (
        f"No stage was learned from {check.cells:,} staged cells. It needs about {FEWEST_STAGED}, "
        f"with {FEWEST_OF_A_STAGE} each of two stages, and must beat naming the commonest."
    )
