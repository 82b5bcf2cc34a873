"""Covariates and several causes, against least squares, enumeration and R."""

import itertools

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from distperm.stats.correlation.engine import correlation_test
from distperm.stats.correlation.joint import Problem, weigh_causes
from distperm.stats.correlation.joint_directions import over_directions
from distperm.stats.correlation.joint_splitting import split
from distperm.stats.design import Design
from distperm.stats.pvalues import Method, Sampling
from validation import causes as study

QUICK = Sampling("fixed", 100)


def weigh(y, causes, design=None, statistic="pearson", alternative="greater", sampling=QUICK):
    y, causes = np.atleast_2d(y), [np.atleast_2d(cause) for cause in causes]
    return weigh_causes(y, causes, design or Design.build(y.shape[1]), statistic, [alternative] * len(causes), sampling)


def normal_scores(values):
    return stats.norm.ppf((stats.rankdata(values) - 0.5) / len(values))


def residual(values, columns):
    matrix = np.column_stack([np.ones(len(values)), *columns])
    return values - matrix @ np.linalg.lstsq(matrix, values)[0]


def r_squared(y, causes, given=()):
    return 1 - np.sum(residual(y, [*given, *causes]) ** 2) / np.sum(residual(y, given) ** 2)


def cohort(seed, genes=6, n=60, gaps=0.05):
    rng = np.random.default_rng(seed)
    strata, numeric = rng.integers(3, size=n), rng.normal(size=(2, n))
    causes = rng.normal(size=(3, genes, n)) + rng.normal(size=(genes, n)) + numeric[0]
    y = np.round(0.3 * causes[0] - 0.2 * causes[1] + numeric[1] + strata + rng.normal(size=(genes, n)), 1)
    y[rng.random(y.shape) < gaps] = causes[rng.random(causes.shape) < gaps] = np.nan
    return y, causes, strata, numeric


@pytest.mark.parametrize("statistic", ["pearson", "normal-scores", "spearman"])
def test_scores_slopes_and_shares_are_those_of_least_squares(statistic):
    y, causes, strata, numeric = cohort(1)
    found = weigh(y, causes, Design.build(60, strata, numeric), statistic)
    for gene in range(len(y)):
        keep = ~np.isnan(y[gene] + causes[:, gene].sum(axis=0))
        values, raw = y[gene, keep], list(causes[:, gene, keep])
        z = {"pearson": np.asarray, "normal-scores": normal_scores, "spearman": stats.rankdata}[statistic](values)
        x = [stats.rankdata(cause) for cause in raw] if statistic == "spearman" else raw
        given = [strata[keep] == 1, strata[keep] == 2, *numeric[:, keep]]
        others = [given + x[:c] + x[c + 1 :] for c in range(3)]
        partial = [np.corrcoef(residual(z, others[c]), residual(x[c], others[c]))[0, 1] for c in range(3)]
        slopes = np.linalg.lstsq(np.column_stack([*raw, *given, np.ones(len(z))]), values)[0][:3]
        shares, freedom = np.zeros(3), len(z) - 5
        for order in itertools.permutations(range(3)):
            fits = [1 - r_squared(z, [x[c] for c in order[:size]], given) for size in range(4)]
            shares[list(order)] += np.diff(1 - np.array(fits) * freedom / (freedom - np.arange(4))) / 6

        assert found.score[gene] == pytest.approx([*partial, r_squared(z, x, given)])
        assert found.slope[gene, :3] == pytest.approx(slopes)
        assert found.share[gene] == pytest.approx([*shares, shares.sum()])
        assert (found.n_samples[gene] == len(z)).all()


def test_useless_causes_leave_the_model_and_cost_no_samples():
    rng = np.random.default_rng(2)
    y, x, w = rng.normal(size=(3, 40))
    constant, absent = np.where(np.arange(40) < 30, 0.0, np.nan), np.full(40, np.nan)
    found, alone = weigh(y, [x, constant, 3 * x + 1, absent]), weigh(y, [x])
    assert found.problem[0].tolist() == [
        Problem.NONE,
        Problem.CONSTANT,
        Problem.COLLINEAR,
        Problem.ABSENT,
        Problem.NONE,
    ]
    assert found.p_values[:, :1].tobytes() == alone.p_values.tobytes()
    assert found.score[0, [0, 4]] == pytest.approx([alone.score[0, 0], alone.score[0, 0] ** 2])
    assert found.share[0, [0, 4]] == pytest.approx([alone.share[0, 0]] * 2)
    assert found.n_samples[0, [0, 4]].tolist() == [40, 40]
    assert np.isnan(found.score[0, 1:4]).all()
    assert np.isnan(found.p_values["p_value"][0, 1:4]).all()

    assert weigh(np.ones(40), [x, w]).problem.tolist() == [[Problem.CONSTANT] * 3]
    assert weigh(absent, [x, w]).problem.tolist() == [[Problem.TOO_FEW_SAMPLES] * 3]
    assert weigh(y[:3], [x[:3], w[:3]]).problem.tolist() == [[Problem.TOO_FEW_SAMPLES] * 3]
    assert weigh(y, [absent, absent]).problem.tolist() == [[Problem.ABSENT] * 3]
    assert weigh(y, [x], Design.build(40, numeric=x[None])).problem.tolist() == [[Problem.COLLINEAR]]


def test_one_cause_without_covariates_is_the_plain_test():
    y, causes, strata, _ = cohort(3)
    design = Design.build(60, strata)
    plain = correlation_test(y, causes[0], design, "normal-scores", "two-sided", QUICK)
    found = weigh(y, causes[:1], design, "normal-scores", "two-sided")
    assert found.p_values.tobytes() == plain.p_values.tobytes()
    assert found.score[:, 0].tolist() == plain.score.tolist()


def test_a_cause_with_few_samples_is_tested_apart():
    y, causes, _, _ = cohort(4, gaps=0)
    causes[2, :, 20:] = np.nan
    found, without, few = weigh(y, causes), weigh(y, causes[:2]), weigh(y[:, :20], causes[:, :, :20])
    assert found.p_values[:, [0, 1, 3]].tobytes() == without.p_values.tobytes()
    assert found.score[:, 2] == pytest.approx(few.score[:, 2])
    assert np.isnan(found.share[:, 2]).all()
    assert (found.n_samples == [60, 60, 20, 60]).all()


@pytest.mark.parametrize("kind", ["plain", "tied", "strata", "rare causes"])
def test_the_joint_test_of_a_small_gene_is_the_enumeration(kind):
    rng = np.random.default_rng(5)
    causes, strata = rng.normal(size=(2, 7)), np.arange(7) % 2 * (kind == "strata")
    causes = np.array([[1, 1, 0, 0, 0, 0, 0], [0, 1, 1, 0, 0, 0, 0.0]]) if kind == "rare causes" else causes
    y = causes[0] + rng.normal(size=7)
    y = np.round(y) if kind == "tied" else y
    orders = np.array([order for order in itertools.permutations(range(7)) if (strata[list(order)] == strata).all()])
    basis = np.linalg.qr(np.column_stack([residual(cause, [strata]) for cause in causes]))[0]
    scores = np.square(y[orders] @ basis).sum(axis=1)
    exact, design = np.mean(scores >= scores[0] - 1e-9), Design.build(7, strata)

    found = weigh(y, causes, design, sampling=Sampling()).p_values[0, -1]
    assert (found["p_value"], found["method"]) == (pytest.approx(exact), Method.EXACT)
    sampled = weigh(y, causes, design, sampling=Sampling("fixed", 20_001)).p_values[0, -1]
    assert sampled["p_value"] == pytest.approx(exact, abs=0.012)
    assert sampled["alpha"] == pytest.approx(np.mean(scores > scores[0] + 1e-9), abs=0.012)


def test_a_covariate_of_batches_gives_the_exact_test_within_them():
    rng = np.random.default_rng(6)
    batch, x = np.repeat([0, 1], 6), np.array([0, 0, 0, 1, 1, 2, 0, 0, 1, 1, 1, 1.0])
    y = 5 * batch + x + rng.normal(size=12)
    first, second = (np.array(list(itertools.permutations(x[batch == b]))) @ y[batch == b] for b in (0, 1))
    found = weigh(y, [x], Design.build(12, categorical=batch[None]), sampling=Sampling()).p_values[0, 0]
    assert found["p_value"] == pytest.approx(np.mean(first[:, None] + second >= x @ y - 1e-9))


def test_a_gene_does_not_depend_on_its_neighbours():
    y, causes, strata, numeric = cohort(7, genes=8)
    y[:3] += 2 * causes[0, :3]
    causes[1, 4], design = np.nan, Design.build(60, strata, numeric)
    together = weigh(y, causes, design, "normal-scores", "two-sided", Sampling())
    for gene in range(len(y)):
        alone = weigh(y[gene], causes[:, gene], design, "normal-scores", "two-sided", Sampling())
        assert [field[gene].tobytes() for field in together] == [field.tobytes() for field in alone]


def test_a_mostly_zero_gene_in_a_small_cohort_gets_no_adjusted_p_value():
    rng = np.random.default_rng(8)
    y, causes = np.maximum(rng.normal(size=25) - 0.5, 0), rng.normal(size=(2, 25))
    found = weigh(y, causes)
    assert found.problem.tolist() == [[Problem.TOO_SPARSE, Problem.TOO_SPARSE, Problem.NONE]]
    assert np.isnan(found.p_values["p_value"]).tolist() == [[True, True, False]]


def test_the_partial_r_given_purity_is_that_of_lm_in_r(public):
    folder = public / "data/tcga_acc"
    expected = pd.read_csv(public / "expected/acc_chr12_correlation.tsv", sep="\t", index_col=0)
    expected = expected.dropna(subset="t_given_purity")
    y, x = (pd.read_csv(folder / f"{name}.tsv.gz", sep="\t", index_col=0) for name in ("expression", "copy_number"))
    purity = pd.read_csv(folder / "clinical.tsv", sep="\t", index_col=0)["purity"].dropna()
    samples = purity.index.intersection(y.columns).intersection(x.columns)
    y, x = (table.loc[expected.index, samples].to_numpy() for table in (y, x))

    found = weigh(y, [x], Design.build(len(samples), numeric=purity[samples].to_numpy()[None]))
    r, n, tested = found.score[:, 0], found.n_samples[:, 0], found.problem[:, 0] == Problem.NONE
    assert tested.mean() > 0.99
    assert n.tolist() == expected["n_purity"].tolist()
    assert (r * np.sqrt((n - 3) / (1 - r * r)))[tested] == pytest.approx(expected["t_given_purity"][tested], abs=1e-6)


def test_joint_tails_match_the_hypergeometric_answer():
    rng = np.random.default_rng(9)
    table = study.tail_errors([study.two_valued_gene(n, rng, 2 + index % 2) for n in (30, 300) for index in range(10)])
    assert table["truth"].min() < -12
    assert (table["error"].abs() < 0.15).mean() >= 0.85
    assert table["error"].abs().max() < 0.35
    assert not table["bound"].any()


@pytest.mark.parametrize("causes", [1, 2, 3, 4])
def test_the_saddlepoint_and_splitting_agree_on_a_deep_joint_tail(causes):
    rng = np.random.default_rng(causes)
    x = rng.standard_t(12, (causes, 120))
    y = np.concatenate([np.sort(part - part.mean()) for part in rng.normal(size=(2, 60))])
    x -= x.reshape(causes, 2, 60).mean(axis=2).repeat(60, axis=1)
    gene = np.ascontiguousarray(np.linalg.qr(x.T)[0].T), y / np.linalg.norm(y), np.array([0, 60, 120]), 0.55
    saddlepoint, splitting = over_directions(*gene, 0.7, 1), split(*gene, -12, 50, 1)
    assert saddlepoint.log10_p < -7
    assert saddlepoint.log10_p == pytest.approx(splitting.log10_p, abs=0.2)


@pytest.mark.parametrize(("carriers", "high", "shared"), [(20, 30, 17), (45, 50, 12), (6, 9, 6), (70, 50, 48)])
def test_the_joint_tail_of_one_usable_cause_adds_both_hypergeometric_tails(carriers, high, shared):
    cause, y = (np.arange(100) < carriers) * 1.0, np.zeros(100)
    y[carriers - shared :][:high] = 1
    counts, mean = np.arange(101), carriers * high / 100
    truth = stats.hypergeom.pmf(counts, 100, carriers, high)[np.abs(counts - mean) >= abs(shared - mean)].sum()
    found = weigh(y, [cause, np.zeros(100)], sampling=Sampling()).p_values[0, -1]
    assert truth < 1e-4
    assert found["p_value"] == pytest.approx(truth, rel=1e-6, abs=0)
    assert found["method"] == Method.EXACT


@pytest.mark.parametrize("carriers", [0, 2, 5])
def test_a_strong_dose_beside_a_few_carriers_needs_few_draws(carriers):
    rng = np.random.default_rng(carriers)
    for _ in range(3):
        dose, mutated = rng.standard_t(4, 77), (np.arange(77) < carriers) * 1.0
        y = stats.norm.ppf((stats.rankdata(dose + rng.normal(size=77) - 2 * mutated) - 0.5) / 77)
        found = weigh(y, [dose, mutated], sampling=Sampling()).p_values[0, -1]
        causes = np.column_stack([dose, mutated][: 1 + bool(carriers)])
        x, y = np.ascontiguousarray(np.linalg.qr(causes - causes.mean(axis=0))[0].T), y / np.linalg.norm(y)
        splits = [split(x, y, np.array([0, 77]), np.linalg.norm(x @ y), -15, 50, seed).log10_p for seed in range(3)]
        assert found["log10_p"] == pytest.approx(np.mean(splits), abs=0.2)
        assert found["n_resamples"] < 50_000


@pytest.mark.parametrize("cause", study.CAUSES)
def test_twelve_covariates_of_mostly_zero_genes_keep_the_level(cause):
    rates = study.confounded("mostly zero", cause, 80, 12, 3_000, 10)
    assert 3 < rates["% at 5%"] < 8
    assert rates["% at 0.1%"] <= 0.4


def test_an_inert_cause_is_not_called_for_following_the_true_one():
    assert 3 < study.inert("normal", "continuous", 80, 2_000, 11)["% at 5%"] < 8


def test_a_cause_that_is_the_expression_gets_a_deep_joint_bound():
    y, other = np.random.default_rng(12).normal(size=(2, 200))
    found = weigh(y, [y, other], sampling=Sampling())
    assert found.score[0] == pytest.approx([1, 0, 1])
    assert -375 < found.p_values["log10_p"][0, -1] < -45  # There are 10**375 shuffles.
    assert found.p_values["method"][0, -1] == Method.BOUND


def test_the_joint_tail_of_a_tied_gene_with_continuous_causes_is_the_enumerated_one():
    rng, errors = np.random.default_rng(0), []
    groups = np.array(list(itertools.combinations(range(40), 5)))
    for _ in range(12):
        values = rng.standard_t(6, (2, 40))
        basis = np.linalg.qr(values.T - values.mean(axis=1))[0]
        scores = np.square(basis[groups].sum(axis=1)).sum(axis=1)
        chosen = scores.argsort()[-int(10 ** rng.uniform(1.5, 3))]
        gene = np.isin(np.arange(40), groups[chosen]) * 1.0
        found = study.p_values(gene[None], list(values[:, None]), statistic="pearson")[0, -1]
        errors.append(found["log10_p"] - np.log10((scores >= scores[chosen] * (1 - 1e-9)).mean()))
    assert np.abs(errors).max() < 0.2, errors
