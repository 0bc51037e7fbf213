"""A 95% interval for the infected share of cells, given a model that makes mistakes."""

from otsuseg.runs.info import ErrorCounts


def exact_interval(hits: int, total: int) -> tuple[float, float]:
    """Return the Clopper-Pearson 95% interval of a proportion."""
    from scipy.special import betaincinv

    low = betaincinv(hits, total - hits + 1, 0.025) if hits > 0 else 0.0
    high = betaincinv(hits + 1, total - hits, 0.975) if hits < total else 1.0
    return float(low), float(high)


def infected_interval(
    infected: int, cells: int, errors: ErrorCounts | None, *, confirmed: int = 0, sure: int = 0
) -> tuple[float, float]:
    """Return bounds on the truly infected share, when `infected` of `cells` were called so.

    The called share is `true * sensitivity + (1 - true) * false_positive_rate` (Rogan and Gladen).
    Each bound takes the exact bound of that share with the least favourable rates. A lower bound
    of 0 means that false positives could explain the count.

    Args:
        confirmed: Those of `infected` that a person has seen, which are no false positives.
        sure: Those whose probability is so high that far fewer healthy cells reach it.
    """
    low, high = exact_interval(infected, cells)
    if errors is None:
        return low, high
    least_false, most_false = exact_interval(errors.false_positives, errors.negatives)
    least_found = (
        exact_interval(errors.true_positives, errors.positives)[0] if errors.positives else 1
    )
    evidence = [exact_interval(confirmed, cells)[0]]
    if limits := errors.between_labs:
        least_false, most_false = 0.0, limits.most_false_positives
        least_found = limits.least_sensitivity
        evidence.append(exact_interval(sure, cells)[0] - limits.most_sure_false_positives)
    if confirmed == infected:
        least_false = 0.0
    most = (high - least_false) / (least_found - least_false) if least_found > least_false else 1.0
    return max(low - most_false, *evidence), min(1.0, max(high, most))
