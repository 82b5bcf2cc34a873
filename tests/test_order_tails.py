"""The short cuts of the order statistics: pruned scorers, MOST's screen, the sampler, and the tails of untied genes."""

import itertools

import numpy as np
import pytest
from scipy import stats
from scipy.special import logsumexp

from distperm.stats import nulls
from distperm.stats.design import Design
from distperm.stats.genes import GeneBatch
from distperm.stats.labelings import random_masks
from distperm.stats.order import null as order_null
from distperm.stats.order.most_screen import hopeful_words
from distperm.stats.tails.sequential import Cells, draw_masks
from validation import exact, numpy_scores


def null_of(name, values, members, **options):
    values = np.atleast_2d(values)
    labels = np.tile(members.astype(np.int8), (len(values), 1))
    return getattr(nulls, name)(GeneBatch.prepare(values, labels, Design.build(len(members))), **options)


def unpacked(masks):
    return ((masks[:, None] >> np.arange(16)[:, None]) & 1).reshape(-1, masks.shape[1]).astype(bool)


def plain_scores(name, values, labelings):
    values = np.broadcast_to(values, labelings.shape)
    y, x = (values[side].reshape(len(values), -1) for side in (labelings, ~labelings))
    return numpy_scores.score(name, y, x, numpy_scores.pooled(values[:1]))


def every_labeling(n, k):
    chosen = np.array(list(itertools.combinations(range(n), k)))
    return (chosen[:, :, None] == np.arange(n)).any(axis=1)


def shaped_genes(n, seed):
    rng = np.random.default_rng(seed)
    return np.array([exact.draw_values(shape, n, rng) for shape in exact.SHAPES])


@pytest.mark.parametrize("name", ["ort", "most", "lsoss"])
@pytest.mark.parametrize(("n", "k"), [(33, 5), (64, 32), (257, 240), (600, 60)])
def test_scores_of_many_samples(name, n, k):
    values = shaped_genes(n, k)
    null = null_of(name, values, np.arange(n) < k)
    masks = next(random_masks([null.genes.pattern(0)], 1, 0, 160))
    for row, gene in enumerate(values):
        np.testing.assert_allclose(null.scores(row, masks), plain_scores(name, gene, unpacked(masks)), 1e-8, 1e-8)


@pytest.mark.parametrize("name", ["ort", "most", "lsoss"])
def test_a_score_does_not_depend_on_the_genes_before_it(name):
    rng, members = np.random.default_rng(0), np.arange(90) < 70
    values = rng.normal(size=(20, 90))
    for row, gene in enumerate(values):
        gene[90 - row * 7 % 17 :] = np.nan
    alone = [null_of(name, gene, members).observed[0] for gene in values]
    np.testing.assert_array_equal(null_of(name, values, members).observed, alone)


@pytest.mark.parametrize(("n", "k"), [(9, 2), (40, 38), (101, 50), (300, 20), (600, 500)])
def test_the_screen_never_drops_a_hit(n, k):
    values = shaped_genes(n, k)
    values = np.vstack([values, np.r_[1e9, values[0, 1:]], -values[1]])
    null = null_of("most", values, np.arange(n) < k)
    masks = next(random_masks([null.genes.pattern(0)], 1, 0, 4096))
    for row in range(len(values)):
        kind, _, descending, positions = null._gene(row)
        highest = null.scores(row, masks).reshape(-1, 16).max(axis=1)
        for word in np.argsort(highest)[::-8]:
            assert hopeful_words(kind, descending, positions, masks[[word]], highest[word])[0]


def test_the_screen_drops_most_words_and_changes_no_count():
    null = null_of("most", shaped_genes(600, 0), np.arange(600) < 500)
    masks, count = next(random_masks([null.genes.pattern(0)], 1, 0, 4090)), 4090
    scores = np.array([null.scores(row, masks)[:count] for row in range(6)])
    null.bounds[:] = np.sort(scores)[:, [-5]]
    expected = np.column_stack([(scores >= null.bounds[:, :1]).sum(axis=1), (scores > null.bounds[:, :1]).sum(axis=1)])
    np.testing.assert_array_equal(null.count_random(np.arange(6), 1, 0, count), expected)
    kind, _, descending, positions = null._gene(0)
    assert hopeful_words(kind, descending, positions, masks, null.bounds[0, 0]).mean() < 0.15


def drawn(odds, blocks, classes, ones, count):
    masks, counts = np.empty((count // 16, len(blocks)), np.uint16), np.empty((len(odds), count), np.float32)
    cells, stream = Cells.of(blocks, classes, np.array(ones)), np.array([1], np.uint64)
    return draw_masks(odds[None], np.array([count]), cells, stream, masks, counts)[0], unpacked(masks), counts


def test_every_labeling_is_drawn_with_its_own_chance():
    # Block 1 is empty, block 3 has no member, and block 4 has only members.
    blocks, classes = np.array([0, 2, 0, 0, 3, 0, 2, 0, 2, 0, 4]), np.array([0, 0, 1, 1, 1, 1, 2, 2, 3, 3, 3])
    odds, ones, order = np.array([1.5, 0.2, -0.7, 0.4]), [3, 0, 2, 0, 1], np.argsort(blocks, kind="stable")
    log_mean, labelings, counts = drawn(odds, blocks, classes, ones, 160_000)
    every = every_labeling(11, 6)
    every = every[(every @ (blocks[order, None] == np.arange(5)).astype(int) == ones).all(axis=1)]
    weights, codes = np.exp(every @ odds[classes[order]]), 2 ** np.arange(11)
    assert log_mean == pytest.approx(np.log(weights.mean()))
    seen = np.bincount(labelings @ codes, minlength=2048)[every @ codes]
    assert stats.chisquare(seen, len(labelings) * weights / weights.sum()).pvalue > 1e-3
    np.testing.assert_array_equal(counts.T, labelings @ (classes[order, None] == np.arange(4)).astype(int))


@pytest.mark.parametrize(("n", "k", "log_odds"), [(3000, 1500, 0.5), (3000, 40, 6.0), (200, 190, -25.0)])
def test_large_blocks_and_extreme_odds(n, k, log_odds):
    top, held = n // 3, np.arange(k + 1)
    log_mean, labelings, counts = drawn(np.array([log_odds, 0]), np.zeros(n, int), np.arange(n) // top > 0, [k], 1024)
    log_weights = stats.hypergeom.logpmf(held, n, top, k) + log_odds * held
    chances = np.exp(log_weights - logsumexp(log_weights))
    mean = chances @ held
    assert log_mean == pytest.approx(logsumexp(log_weights), abs=1e-6)
    assert (labelings.sum(axis=1) == k).all()
    assert counts[0].mean() == pytest.approx(mean, abs=4 * np.sqrt(chances @ (held - mean) ** 2 / 1024) + 1e-6)


@pytest.mark.parametrize(("k", "quantile"), [(2, 0.9), (6, 0.9), (5, 0.75), (11, 0.9), (7, 0.5), (4, 1.0)])
def test_copa_has_an_exact_tail(k, quantile):
    every, rng = every_labeling(14, k), np.random.default_rng(k)
    for values in shaped_genes(14, k):
        cuts = np.quantile(np.broadcast_to(values, every.shape)[every].reshape(-1, k), quantile, axis=1)
        for chosen in [cuts.argmax(), cuts.argmin(), *rng.integers(len(cuts), size=6)]:
            tail = null_of("copa", values, every[chosen], copa_quantile=quantile).tail(0, 0, 12)
            assert (10**tail.log10_p, tail.log10_se) == (pytest.approx((cuts >= cuts[chosen] - 1e-9).mean()), 0)


@pytest.fixture
def short_route_only(monkeypatch):
    monkeypatch.setattr(order_null, "general_tail", lambda *_: pytest.fail("An untied gene took the full search."))


@pytest.mark.parametrize("name", ["ort", "most", "lsoss"])
def test_untied_genes_against_long_sampling(name, short_route_only):
    values, errors = shaped_genes(60, 1)[:4], []
    null = null_of(name, values, np.arange(60) < 20)
    masks = next(random_masks([null.genes.pattern(0)], 1, 0, 800_000))
    for row, gene in enumerate(values):
        ranking = np.argsort(-null.scores(row, masks))
        for hits in (200, 400, 600):
            word, bit = divmod(ranking[hits - 1], 16)
            tail = null_of(name, gene, masks[word] >> bit & 1).tail(0, hits, 12)
            errors.append(tail.log10_p - np.log10(hits / len(ranking)))
    assert np.abs(errors).max() < 0.2
    assert abs(np.mean(errors)) < 0.05


@pytest.mark.parametrize("name", ["ort", "most", "lsoss"])
def test_only_genes_past_the_limit_get_a_bound(name, short_route_only):
    members = np.arange(120) < 60
    null = null_of(name, np.random.default_rng(0).normal(size=120) + np.linspace(1, 3, 12)[:, None] * members, members)
    deep, limited = (np.array([null.tail(row, row, depth) for row in range(12)]) for depth in (40, 6))
    is_bound = np.isnan(limited[:, 1])
    assert 0 < is_bound.sum() < 12
    assert (deep[is_bound, 0] < -6.5).all()
    np.testing.assert_allclose(limited[~is_bound, 0], deep[~is_bound, 0], atol=0.3)


def test_tied_genes_and_small_groups_keep_the_full_search(monkeypatch):
    monkeypatch.setattr(order_null, "general_tail", lambda *_: "full")
    values = np.random.default_rng(0).normal(size=100)
    for gene, k in ((np.round(2 * values), 50), (values, 7), (values, 93), (values[:30], 15)):
        assert null_of("ort", gene, np.arange(len(gene)) < k).tail(0, 0, 12) == "full"
