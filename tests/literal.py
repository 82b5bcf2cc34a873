"""The definitions, written out slowly and with no code of distperm's.

Scores use exact fractions wherever a tie or a zero can arise, so rounding cannot hide one.
"""

import itertools
import math
from fractions import Fraction
from functools import cache

import numpy as np
from scipy import integrate, stats

EXPLAIN = ["snr", "mean-difference", "welch", "rank-sum"]
OUTLIERS = ["t", "copa", "os", "ort", "most", "lsoss"]


def mean(a):
    return sum(a) / len(a)


def ss(a):
    centre = mean(a)
    return sum((v - centre) ** 2 for v in a)


def variance(a):
    return ss(a) / max(len(a) - 1, 1)


def quantile(a, share):
    a, place = sorted(a), Fraction(str(share)) * (len(a) - 1)
    below = int(place)
    return a[below] + (place - below) * (a[min(below + 1, len(a) - 1)] - a[below])


def median(a):
    return quantile(a, 0.5)


def fence(a):
    return 2 * quantile(a, 0.75) - quantile(a, 0.25)


def scale(d):
    return 1.4826 * median(d) if median(d) > 1e-12 * max(d) else 1.2533 * mean(d)


def ratio(a, b):
    return 0.0 if a == 0 else math.copysign(math.inf, a) if b == 0 else float(a / b)


@cache
def top_sum_moments(m, k):
    if k == m:
        return 0.0, math.sqrt(m)
    t = np.linspace(-9, 9, 4001)
    density = stats.beta.pdf(stats.norm.sf(t), k + 1, m - k) * stats.norm.pdf(t)
    mills = stats.norm.pdf(t) / stats.norm.sf(t)
    first, second, within = (integrate.simpson(f * density, x=t) for f in (mills, mills**2, 1 + t * mills - mills**2))
    return k * first, math.sqrt(k * within + k**2 * (second - first**2))


def score_and_outliers(name, y, x):
    """Score cases y against controls x, and count the outliers."""
    y, z, m, n = sorted(y, reverse=True), [*x, *y], len(y), len(x)
    shift = mean(y) - mean(x)
    if name == "snr":
        return ratio(shift, math.sqrt(variance(y)) + math.sqrt(variance(x))), None
    if name == "mean-difference":
        return float(shift), None
    if name == "welch":
        return ratio(shift, math.sqrt(variance(y) / m + variance(x) / n)), None
    if name == "rank-sum":
        return sum((a > b) + (a == b) / 2 for a in y for b in x) / (m * n), None
    if name == "t":
        pooled = (ss(x) + ss(y)) / (n + m - 2)
        return ratio(shift, math.sqrt(pooled * (1 / n + 1 / m))), sum(v > fence(x) for v in y)
    if name == "lsoss":
        k = min(range(1, m), key=lambda k: ss(y[:k]) + ss(y[k:]))
        return ratio(k * (mean(y[:k]) - mean(x)), math.sqrt((ss(x) + ss(y[:k]) + ss(y[k:])) / (n + m - 2))), k
    if name in ("copa", "os"):
        centre = median(z)
        pooled = scale([abs(v - centre) for v in z])
        if name == "copa":
            return ratio(quantile(y, 0.9) - centre, pooled), sum(v >= quantile(y, 0.9) for v in y)
        past = [v for v in y if v > fence(z)]
        return ratio(sum(v - centre for v in past), pooled), len(past)
    centre, case_centre = median(x), median(y)
    within = scale([abs(v - centre) for v in x] + [abs(v - case_centre) for v in y])
    if name == "ort":
        past = [v for v in y if v > fence(x)]
        return ratio(sum(v - centre for v in past), within), len(past)
    scores = []
    for k in range(1, m + 1):
        mu, delta = top_sum_moments(m, k)
        scores.append((ratio(sum(v - centre for v in y[:k]), within) - mu) / delta)
    return max(scores), 1 + int(np.argmax(scores))


def labelings(labels, strata):
    """Yield every set of positions that group 1 could have."""
    choices = []
    for stratum in set(strata):
        members = [j for j, s in enumerate(strata) if s == stratum]
        choices.append(itertools.combinations(members, sum(labels[j] for j in members)))
    return (set(itertools.chain(*parts)) for parts in itertools.product(*choices))


def usable(values, labels, strata=None):
    """Return a gene's values as fractions, its labels and its strata, after the rules for strata."""
    kept = [
        (Fraction(str(float(value))), int(label), 0 if strata is None else strata[j])
        for j, (value, label) in enumerate(zip(values, labels, strict=True))
        if not np.isnan(value) and label >= 0
    ]
    if strata is not None:
        kept = [entry for entry in kept if len({label for _, label, s in kept if s == entry[2]}) == 2]
        kept = [(value - mean([v for v, _, s in kept if s == own]), label, own) for value, label, own in kept]
    return [[entry[part] for entry in kept] for part in range(3)]


def exact_test(name, values, labels, alternative="greater", strata=None):
    """Return the score, the exact p-value and the number of outliers."""
    if alternative == "two-sided":
        sides = [exact_test(name, values, labels, side, strata) for side in ("greater", "less")]
        score, p, outliers = min(sides, key=lambda side: side[1])
        return score, min(2 * p, 1), outliers
    values, labels, strata = usable(values, labels, strata)
    if alternative == "less":
        values = [-value for value in values]

    def scored(members):
        groups = ([v for j, v in enumerate(values) if (j in members) == side] for side in (True, False))
        return score_and_outliers(name, *groups)

    score, outliers = scored({j for j, label in enumerate(labels) if label})
    slack = 1e-10 * max(1, abs(score)) if math.isfinite(score) else 0
    p = mean([scored(members)[0] >= score - slack for members in labelings(labels, strata)])
    if alternative == "less":
        score = 1 - score if name == "rank-sum" else -score
    return score, p, outliers


def fitted_bins(values, covariates, strata):
    """Give the bins and the residuals of a gene with no missing value, for numeric (samples, covariates)."""
    means = np.equal.outer(strata, np.unique(strata)) * 1.0
    z, model = stats.norm.ppf((stats.rankdata(values) - 0.5) / len(values)), np.c_[means, covariates]
    fitted, under_null = (x @ np.linalg.lstsq(x, z)[0] for x in (model, means))
    freedom = covariates.shape[1], len(z) - model.shape[1]
    f = np.sum((fitted - under_null) ** 2) / freedom[0] / (np.sum((z - fitted) ** 2) / freedom[1])
    is_cut = stats.f.sf(f, *freedom) <= 0.2 or np.mean(z == z.min()) > 0.5
    bins, row, columns, spread = [], np.array(values, float), np.array(covariates), np.ones(len(z))
    for members in (np.flatnonzero(column) for column in means.T):
        n = len(members)
        count = max(round(n / 12), min(round(n / 6), 6), 1) if is_cut else 1
        own = np.array_split(members[np.argsort(fitted[members])], count)
        for part in own:
            row[part] -= row[part].mean()
            columns[part] -= columns[part].mean(axis=0)
        for part in own:
            spread[part] = row[part].std() / row[members].std()
        bins += own
    varying = spread > 1e-12
    slopes = np.linalg.lstsq(columns[varying], row[varying] / spread[varying])[0]
    return bins, row - spread * (columns @ slopes)
