"""`enrich` against literal versions and enumeration, for each kind of result."""

import gzip
import itertools
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from conftest import make_cohort
from scipy import stats

import distperm
from distperm.analyses.enrich import plan, tasks
from distperm.inputs.gene_sets import read_gene_sets
from distperm.stats.design import Design
from distperm.stats.gene_sets import Shuffling, profile, score_rows
from distperm.stats.gene_sets_ranked import RunningSum, count_random_sets
from distperm.stats.labelings import shuffled_table

QUICK = {"method": "fixed", "permutations": 16, "quiet": True, "workers": 1}
SETS = {f"set{first}": [f"G{row}" for row in range(first, 60, step)] for first, step in ((0, 4), (1, 10), (2, 3))}


def enrich(result, sets=SETS, **options):
    return distperm.enrich(result, sets=sets, **{"min_size": 2, "quiet": True, "workers": 1} | options)


def normal_scores(values):
    return stats.norm.ppf((stats.rankdata(values, axis=-1) - 0.5) / values.shape[-1])


def residual(values, columns):
    model = np.column_stack([np.ones(values.shape[-1]), columns]).astype(float)
    left = values - (model @ np.linalg.lstsq(model, values.T)[0]).T
    return left / np.linalg.norm(left, axis=-1, keepdims=True)


def literal_r(expression, against, columns=None):
    columns = np.empty((expression.shape[1], 0)) if columns is None else columns
    return (residual(normal_scores(expression), columns) * residual(np.asarray(against, float), columns)).sum(axis=1)


def assert_scores(found, genes, expected):
    np.testing.assert_allclose(found.ranking.set_index("gene")["score"][genes], expected, atol=1e-12)


def literal_walk(ranked, is_member):
    walk = np.where(is_member, np.abs(ranked) / np.abs(ranked[is_member]).sum(), -1 / (~is_member).sum()).cumsum()
    at, places = np.abs(walk).argmax(), np.flatnonzero(is_member)
    return walk[at], places[places <= at] if walk[at] > 0 else places[places > at][::-1]


def by_column(expression, labels, **options):
    sheet = pd.DataFrame({"x": labels}, expression.columns)
    return distperm.explain(expression, samples=sheet, by_column="x", **{"label": "above:0.5"} | QUICK | options)


def frame(values):
    return pd.DataFrame(values).rename(index="G{}".format, columns="S{:02}".format)


@pytest.fixture(scope="module")
def complete():
    return make_cohort(missing=0)


@pytest.fixture(scope="module")
def cases(complete):
    return distperm.outliers(complete.expression, samples=complete.sheet, group="status", case="tumour", **QUICK)


def test_the_table_of_outliers_is_the_literal_one(complete, cases):
    found, genes = enrich(cases), complete.expression.index
    r = pd.Series(literal_r(complete.expression.to_numpy(), complete.sheet["status"] == "tumour"), genes)
    assert_scores(found, genes, r)
    ranked = r.sort_values(ascending=False)
    for row in found.sets.itertuples():
        own, (es, leading) = r[SETS[row.set]], literal_walk(ranked.to_numpy(), ranked.index.isin(SETS[row.set]))
        error = np.sqrt(r.var(ddof=1) / len(own) * (1 - len(own) / len(r)))
        assert (row.size, row.mean_r, row.es) == pytest.approx((len(own), own.mean(), es))
        assert row.score == pytest.approx((own.mean() - r.mean()) / error)
        assert row.leading_genes.split(",") == ranked.index[leading].tolist()
        assert row.p_value == max(row.p_samples, row.p_genes)
        assert set(found.genes_of(row.set)["gene"]) == set(SETS[row.set])
    np.testing.assert_allclose(found.sets["q_value"], stats.false_discovery_control(found.sets["p_value"]))
    assert found.sets["set"][0] == "set1"
    assert found.sets["q_value"][0] < 0.001


def test_running_sums():
    rng = np.random.default_rng(0)
    for _ in range(300):
        ranked = np.sort(rng.normal(size=30))[::-1]
        places = np.sort(rng.choice(30, rng.integers(2, 12), replace=False))
        es, leading = RunningSum.of(ranked, places).extreme()
        expected = literal_walk(ranked, np.isin(np.arange(30), places))
        assert es == pytest.approx(expected[0])
        assert places[leading].tolist() == expected[1].tolist()


@pytest.mark.parametrize("is_shared", [True, False])
@pytest.mark.parametrize("covariates", [0, 2])
def test_profiles_count_what_rescoring_every_gene_would(is_shared, covariates):
    rng, n, members = np.random.default_rng(1), 14, [np.arange(5), *(np.arange(first, 30, 2) for first in range(2, 20))]
    expression, against = rng.poisson(3, (30, n)).astype(float), rng.normal(size=(1 if is_shared else 30, n))
    strata, numeric = np.arange(n) % 2, rng.normal(size=(covariates, n))
    design = Design.build(n, strata, numeric)
    _, left, right = score_rows(expression, against, np.ones(30), design)
    means = [profile(left[own], None if is_shared else right[own]) / len(own) for own in [*members, np.arange(30)]]
    shuffling = Shuffling.of(design, against[0] if is_shared else None, 7)
    found = shuffling.count(np.stack([mean - means[-1] for mean in means[:-1]], axis=-1), 0, 400)

    columns = np.column_stack([strata, numeric.T])[design.order]
    z, u = (residual(values[:, design.order], columns) for values in (normal_scores(expression), against))

    def excess(variable):
        r = (z * variable).sum(axis=1)
        return np.array([r[own].mean() - r.mean() for own in members])

    stretch = np.sqrt((n - 2) / (n - 2 - covariates))
    table = shuffled_table(7, 0, 400, shuffling.sizes, shuffling.sizes)
    null = np.array([excess(residual(u[:, row], columns) if is_shared else stretch * u[:, row]) for row in table])
    past = np.stack([null - excess(u), excess(u) - null], axis=-1)
    assert ((past >= 0).sum(axis=0) <= found).all()
    assert (found <= (past >= -1e-5).sum(axis=0)).all()  # What rounding could hide counts as a tie.


def test_both_p_values_are_those_of_enumeration():
    values, labels = np.random.default_rng(2).poisson(2, (12, 8)).astype(float), np.arange(8) % 2
    values[:3] += 2 * labels
    sets = {"a": [0, 1, 2], "b": [2, 5, 7, 9], "c": [4, 6]}
    named = {name: [f"G{row}" for row in rows] for name, rows in sets.items()}
    found = enrich(by_column(frame(values), labels), named, permutations=200_000).sets.set_index("set")
    r = literal_r(values, labels)
    every = np.array([literal_r(values, np.isin(range(8), ones)) for ones in itertools.combinations(range(8), 4)])

    def two_sided(null, observed):
        return min(1, 2 * min(np.mean(null >= observed - 1e-9), np.mean(null <= observed + 1e-9)))

    for name, rows in sets.items():
        by_samples = two_sided(every[:, rows].mean(axis=1) - every.mean(axis=1), r[rows].mean() - r.mean())
        by_genes = two_sided(np.sum(list(itertools.combinations(r, len(rows))), axis=1), r[rows].sum())
        for column, exact in (("p_samples", by_samples), ("p_genes", by_genes)):
            assert found.loc[name, column] == pytest.approx(exact, abs=4 * np.sqrt(2 * exact / 200_000))


def test_random_sets_do_not_depend_on_the_batch_or_the_other_sets():
    scores, sizes, sums = np.random.default_rng(3).normal(size=40), np.array([3, 30]), np.array([1.0, -2.0])
    whole = count_random_sets(scores, sums, sizes, 5, 0, 900)
    parts = [count_random_sets(scores, sums[:1], sizes[:1], 5, first, 300) for first in (0, 300, 600)]
    assert sum(parts)[0].tolist() == whole[0].tolist()


def test_strata_covariates_and_labels_per_gene(complete):
    sheet, values = complete.sheet, complete.expression.to_numpy()
    options = {"samples": sheet, "strata": "batch", "covariates": "purity", **QUICK}
    source = distperm.explain(complete.expression, by=complete.by, label="above:0.5", **options)
    tested, columns = source.ranked(), np.column_stack([sheet["batch"] == "x", sheet["purity"]])
    expected = literal_r(values[tested["row"]], complete.by.to_numpy()[tested["row"]] > 0.5, columns)
    found = enrich(source)
    assert_scores(found, tested["gene"], expected)
    assert found.sets["set"][0] == "set0"
    assert "adjusted for purity" in found.report()


def test_a_covariate_of_each_gene_is_taken_out_of_its_expression():
    rng = np.random.default_rng(8)
    (values, own), (against, shared) = rng.normal(size=(2, 5, 20)), rng.normal(size=(2, 1, 20))
    r = score_rows(values + own, against, np.ones(5), Design.build(20, None, shared), own).r
    left = [
        residual(z, np.column_stack([shared[0], row])) for z, row in zip(normal_scores(values + own), own, strict=True)
    ]
    np.testing.assert_allclose(r, left @ residual(against[0], shared.T))


def test_unlabelled_samples_are_left_out(complete):
    labels = np.arange(40) % 3 / 2
    found = enrich(by_column(complete.expression, labels, neutral="0:0.1"))
    expected = literal_r(complete.expression.to_numpy()[:, labels != 0.5], labels[labels != 0.5])
    assert_scores(found, complete.expression.index, expected)
    assert found.run["counts"]["samples"] == 27


def test_a_cause_of_cis(complete):
    source = distperm.cis(complete.expression, by=complete.by, methylation=complete.by.iloc[:, ::-1] ** 2, **QUICK)
    found = enrich(source, cause="by")
    assert_scores(found, complete.by.index, literal_r(complete.expression.to_numpy(), complete.by))
    assert "rises with" in found.summary()
    assert "own methylation" in enrich(source).question()
    for cause, message in (("joint", "one cause"), ("mutations", "no cause 'mutations'")):
        with pytest.raises(distperm.InputError, match=message):
            enrich(source, cause=cause)


def test_a_locus_of_trans(complete):
    genes = pd.DataFrame({"gene": complete.by.index, "chromosome": np.arange(60) // 20 + 1, "start": range(1, 61)})
    options = {"annotation": genes, "adjust": "none", "permutations": 20, "quiet": True, "workers": 1}
    found = enrich(distperm.trans(complete.expression, copy_number=complete.by, **options), locus="G3")
    elsewhere = complete.expression[20:]
    assert len(found.ranking) == 40
    assert_scores(found, elsewhere.index, literal_r(elsewhere.to_numpy(), complete.by.loc["G3"]))


def test_a_subtype_needs_no_other_folder(tmp_path):
    rng = np.random.default_rng(4)
    values, sheet = rng.normal(size=(80, 50)), pd.DataFrame({"kind": ["case"] * 30 + ["other"] * 20})
    values[:20, :15] += 8
    values[20:40, 15:30] += 8
    sheet = sheet.assign(age=rng.normal(size=50)).set_axis(frame(values).columns)
    options = QUICK | {"permutations": 200, "covariates": "age", "out": tmp_path / "o", "no_report": True}
    distperm.outliers(frame(values), samples=sheet, group="kind", case="case", **options)
    classes = distperm.subtypes(
        tmp_path / "o", bootstraps=5, shuffles=40, out=tmp_path / "s", quiet=True, no_report=True
    )
    shutil.rmtree(tmp_path / "o")
    found = enrich(tmp_path / "s", subtype="C2")
    is_member = classes.samples["subtype"].isin(["C2"])
    assert is_member.sum() == 15
    assert "do not confirm" in found.summary()
    assert_scores(found, frame(values).index, literal_r(values[:, :30], is_member, sheet["age"][:30]))
    with pytest.raises(distperm.InputError, match="--subtype: 'C1', 'C2'"):
        enrich(classes)


def test_probes_and_repeated_ids_count_once(complete, tmp_path):
    expression, labels = complete.expression[:12], np.arange(40) % 2
    symbols = ["A", "A", "A", "B", "C", "C", *"DEFGHI"]
    expression.assign(symbol=symbols).iloc[:, ::-1].to_csv(tmp_path / "e.tsv", sep="\t")
    sheet = pd.DataFrame({"x": labels}, expression.columns)
    source = distperm.explain(tmp_path / "e.tsv", samples=sheet, by_column="x", label="above:0.5", **QUICK)
    found = enrich(source, {"s": ["A", "a", "A", "B", "C", "absent"]})
    r = pd.Series(literal_r(expression.to_numpy(), labels)).groupby(symbols).mean()
    assert_scores(found, r.index, r)
    assert found.sets["size"][0] == 3
    assert found.sets["mean_r"][0] == pytest.approx(r[:3].mean())
    assert any("matched 4 of their 5 genes" in note for note in found.run["notes"])


def test_one_true_set_passes_among_thousands():
    rng, labels = np.random.default_rng(5), np.arange(40) % 2
    values = rng.normal(size=(1500, 40))
    values[:15] += 1.2 * labels
    sets = {f"random{index}": [f"G{row}" for row in rng.choice(range(15, 1500), 15)] for index in range(2000)}
    found = enrich(by_column(frame(values), labels), sets | {"true": frame(values).index[:15]}, permutations=2000).sets
    assert found["set"][found["q_value"] < 0.05].tolist() == ["true"]
    assert found["n_resamples"][0] == 200 * 2001
    assert (found["p_value"] < 0.05).mean() < 0.06


@pytest.mark.parametrize("gaps", [0, 0.4])
def test_shuffled_samples_are_calibrated_where_genes_move_together(gaps):
    rng, design, rejected = np.random.default_rng(6), Design.build(30), 0
    for seed in range(400):
        values, against = rng.normal(size=(2, 20, 30))
        values[:10] += 2 * rng.normal(size=30)
        against[:10] += 2 * rng.normal(size=30)
        values[rng.random(values.shape) < gaps], against[rng.random(values.shape) < gaps] = np.nan, np.nan
        _, left, right = score_rows(values, against, np.ones(20), design)
        excess = profile(left[:10], right[:10]) / 10 - profile(left, right) / 20
        rejected += Shuffling.of(design, None, seed).count(excess[..., None], 0, 199).min() < 10
    assert 0.055 < rejected / 400 < 0.145  # Three standard errors about 0.1.


@pytest.mark.parametrize("by", ["--by c.tsv --label above:0.5", "--by-column status --label equals:tumour"])
def test_any_cut_and_a_resumed_run_give_the_same_bits(by, cohort, cli, monkeypatch):
    cli(f"explain e.tsv {by} --samples s.tsv --covariates purity --method fixed --permutations 16 --no-report --out r")
    Path("s.gmt").write_text("".join("\t".join([name, "", *genes]) + "\n" for name, genes in SETS.items()))
    expected, command = enrich("r"), "enrich r --sets s.gmt --min-size 2 --no-report --out e"
    monkeypatch.setattr(plan, "_LEAST_SETS", 1)
    monkeypatch.setattr(plan, "_LEAST_DRAWS", 1)
    monkeypatch.setattr(tasks, "TASK_CELLS", 200)
    with monkeypatch.context() as patch:
        patch.setattr(tasks.ShuffledSamples, "__call__", lambda *_: open("absent/file").close())
        cli(f"{command} --chunk-genes 7 --workers 3", status=1)
    assert "resuming" in cli(f"{command} --workers 1")
    for name, table in distperm.open_result("e").tables.items():
        pd.testing.assert_frame_equal(table, expected.tables[name], check_exact=True)
    assert "up to date" in cli(command)


def test_another_mapping_is_another_run(cases, tmp_path):
    enrich(cases, out=tmp_path, no_report=True)
    with pytest.raises(distperm.InputError, match="--overwrite"):
        enrich(cases, SETS | {"set0": ["G1", "G2"]}, out=tmp_path, no_report=True)


def test_gmt_files_as_they_are_saved(cases, tmp_path):
    text = '\ufeffa\thttp://x\tG1\t G2\tG2\t\t\r\n\t\t\r\n# note\r\n"b, c"\t\t"G3"\tG4\rempty\t\n'
    text += "a\tna\tG2\tG1\na\tna\tG5\tG6"
    (tmp_path / "s.gmt.gz").write_bytes(gzip.compress(text.encode()))
    assert read_gene_sets(str(tmp_path / "s.gmt.gz")).sets[:2] == [("a", ["G1", "G2", "G2"]), ("b, c", ["G3", "G4"])]
    found = enrich(cases, [tmp_path / "s.gmt.gz", {"a (2)": {"G7", "G8"}}])
    genes = {name: sorted(found.genes_of(name)["gene"]) for name in found.sets["set"]}
    assert genes == {"a": ["G1", "G2"], "b, c": ["G3", "G4"], "a (3)": ["G5", "G6"], "a (2)": ["G7", "G8"]}


@pytest.mark.parametrize(
    ("content", "options", "message"),
    [
        (b"", {}, "no gene sets"),
        (b"a\t\tG1\nb,,G1,G2", {}, "line 2, has no tabs"),
        (b"\tx\tG1", {}, "line 1, has no name"),
        ("a\t\tG1".encode("utf-16"), {}, "not UTF-8"),
        (b"a\t\tTP53\tMYC", {}, "No genes in common"),
        (b"a\t\tG1", {}, "they have 1 to 1"),
        (b"a\t\tG1", {"min_size": 60}, "tested only 60 genes"),
        (b"a\t\tG1\tG2", {"locus": "G1"}, "--locus does not apply to a result of `outliers`"),
    ],
)
def test_refusals(content, options, message, cases, tmp_path):
    (tmp_path / "s.gmt").write_bytes(content)
    with pytest.raises(distperm.InputError, match=message):
        enrich(cases, tmp_path / "s.gmt", **options)


def test_results_that_cannot_be_used(complete, cases):
    with pytest.raises(distperm.InputError, match="`enrich` holds no expression"):
        enrich(enrich(cases))
    old = distperm.outliers(
        complete.expression, samples=complete.sheet, group="status", case="tumour", strata="batch", **QUICK
    )
    del old.arrays["stratum"]
    with pytest.raises(distperm.InputError, match="Run it again"):
        enrich(old)


def test_names_stay_text_in_the_report(cases):
    found = enrich(cases, {"<script>$x^$": SETS["set1"], "{0}": SETS["set2"]})
    assert "<script>$x" not in found.report()
    assert "{0}" in found.summary()
    assert len(found.plot("running-sums", sets="{0}").axes) == 1


def test_acc(public):
    acc, hallmark = public / "data/tcga_acc", public / "data/gene_sets/hallmark.gmt.gz"
    sets = dict(read_gene_sets(str(hallmark)).sets)
    for name in ("subtype", "dosage"):
        ranking = pd.read_csv(public / f"expected/acc_ranking_{name}.tsv", sep="\t", keep_default_na=False)
        for row in pd.read_csv(public / f"expected/acc_fgsea_hallmark_{name}.tsv", sep="\t").itertuples():
            places = np.flatnonzero(ranking["gene"].isin(sets[row.set]))
            es, leading = RunningSum.of(ranking["score"].to_numpy(), places).extreme()
            assert es == pytest.approx(row.es, abs=2e-6)
            assert len(places[leading]) == row.leading_edge_size
    options = {"samples": acc / "clinical.tsv", "by_column": "subtype", "label": "equals:C1A", **QUICK}
    hits = enrich(distperm.explain(acc / "expression.tsv.gz", **options), hallmark).sets.query("q_value < 0.05")
    score = hits.set_index("set")["score"]
    assert score["HALLMARK_G2M_CHECKPOINT"] > 0 > score["HALLMARK_ALLOGRAFT_REJECTION"]
