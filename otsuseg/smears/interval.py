"""A 95% interval for the infected share of cells, given a model that makes mistakes."""

from math import hypot

from otsuseg.runs.info import ErrorCounts


def exact_interval(hits: int, total: int) -> tuple[float, float]:
    """Return the Clopper-Pearson 95% interval of a proportion."""
    from scipy.special import betaincinv

    low = betaincinv(hits, total - hits + 1, 0.025) if hits > 0 else 0.0
    high = betaincinv(hits + 1, total - hits, 0.975) if hits < total else 1.0
    return float(low), float(high)


def infected_interval(
    infected: int, cells: int, errors: ErrorCounts | None, *, confirmed: int = 0
) -> tuple[float, float]:
    """Return bounds on the truly infected share, when `infected` of `cells` were called so.

    The called share is `true * sensitivity + (1 - true) * false_positive_rate` (Rogan and Gladen).
    The exact intervals of the called share and the false-positive rate are combined by adding
    squared margins (the MOVER method), and the sensitivity is taken at its least favourable bound.
    The result is never narrower than sampling alone makes it. A lower bound of 0 means that false
    positives could explain the count. The `confirmed` cells are known not to be false positives.
    """
    share = infected / cells
    low, high = exact_interval(infected, cells)
    if errors is None:
        return low, high
    rate, rate_low, rate_high = 0.0, 0.0, 0.0
    if confirmed < infected:
        rate = errors.false_positives / max(errors.negatives, 1)
        rate_low, rate_high = exact_interval(errors.false_positives, errors.negatives)
    worst, best = (
        exact_interval(errors.true_positives, errors.positives) if errors.positives else (1.0, 1.0)
    )
    least = share - rate - hypot(share - low, rate_high - rate)
    most = share - rate + hypot(high - share, rate - rate_low)
    corrected_low = least / (best - rate) if best > rate else 0.0
    corrected_high = most / (worst - rate) if worst > rate else 1.0
    certain = exact_interval(confirmed, cells)[0]
    return max(certain, min(low, corrected_low)), min(1.0, max(high, corrected_high))
