"""`--fdr discrete`, against its critical values written out, the published bound, and simulation."""

import literal
import numpy as np
import pytest

from distperm.stats.multiple import discrete_step_up
from validation import tails


def null_chances(nulls, points):
    """Give F_i(t), as (genes, points)."""
    return np.array([np.mean(null[:, None] <= points + 1e-12, axis=0) for null in nulls])


def stepped_up(p, critical):
    passed = np.flatnonzero(np.sort(p) <= critical + 1e-12)
    return p <= (critical[passed[-1]] + 1e-12 if len(passed) else -1)


@pytest.mark.parametrize("alternative", ["greater", "two-sided"])
def test_q_values_reject_as_critical_values_that_meet_the_proven_bound(alternative):
    rng = np.random.default_rng(0)
    labels = np.arange(7) < rng.integers(2, 4, (12, 1))
    values = (rng.integers(0, 4, labels.shape) + 4 * labels * (np.arange(12) < 5)[:, None]).astype(float)
    genes = tails.run("snr", values, labels, fdr="discrete", alternative=alternative)
    nulls = [
        np.array(
            [
                literal.exact_test("snr", row, np.isin(range(7), list(members)), alternative)[1]
                for members in literal.labelings(own, [0] * 7)
            ]
        )
        for row, own in zip(values, labels, strict=True)
    ]
    p, ranks, points = genes["p_value"].to_numpy(), np.arange(1, 13), np.unique(np.concatenate([[0], *nulls]))
    chances, counts = null_chances(nulls, points), set()
    for level in rng.uniform(0, 1, 200):
        cap = level / (1 + level)
        critical = np.array([points[(points <= cap) & (chances.sum(axis=0) <= k * cap)].max() for k in ranks])
        rejected = genes["q_value"].to_numpy() <= level
        assert (rejected == stepped_up(p, critical)).all()
        at_critical = null_chances(nulls, critical)
        assert ((at_critical / (1 - at_critical[:, -1:])).sum(axis=0) / ranks).max() <= level
        counts.add(rejected.sum())
    assert len(counts) > 2


def test_genes_that_were_not_enumerated_count_as_uniform():
    q = discrete_step_up(np.array([0.01, 0.04, 0.04, 0.9]), 4, np.empty((0, 3), int))
    np.testing.assert_allclose(q, [0.04 / 0.96, 0.16 / 2.84, 0.16 / 2.84, 1])


@pytest.mark.parametrize("effects", [0, 5, 20])
def test_the_false_discovery_rate_is_controlled(effects):
    rng, level = np.random.default_rng(effects), 0.2
    labelings = np.tile([3, 10, 35, 210, 0], 8)
    attainable = np.array([(n, hits, 8) for n in (3, 10, 35, 210) for hits in range(1, n + 1)])
    false_shares, found = [], 0
    for _ in range(2000):
        p = rng.random(40) ** np.where(np.arange(40) < effects, 8, 1)
        p = np.where(labelings, np.ceil(p * labelings) / np.maximum(labelings, 1), p)
        rejected = discrete_step_up(p, 8, attainable) <= level
        false_shares.append(rejected[effects:].sum() / max(rejected.sum(), 1))
        found += rejected[:effects].mean() / 2000 if effects else 0
    assert level / 4 < np.mean(false_shares) <= level
    assert found > 0.2 or not effects
