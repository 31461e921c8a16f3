"""An interval for a share whose trials come in groups, as the codes of one note do."""

from scipy.stats import beta

from plugdx.outcomes import Array


def share_interval(hits: Array, trials: Array, confidence: float = 0.95) -> tuple[float, float]:
    """A confidence interval for a share, from the counts in each group.

    It is Clopper and Pearson's interval, at Korn and Graubard's effective sample size.
    """
    groups, total = len(trials), trials.sum()
    share = hits.sum() / total
    variance = ((hits - share * trials) ** 2).sum() / total**2 * groups / max(groups - 1, 1)
    size = min(total, share * (1 - share) / variance) if variance else total
    count, tail = share * size, (1 - confidence) / 2
    low = beta.ppf(tail, count, size - count + 1) if share > 0 else 0
    high = beta.isf(tail, count + 1, size - count) if share < 1 else 1
    return float(low), float(high)
