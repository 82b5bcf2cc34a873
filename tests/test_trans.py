"""`trans` against a literal float64 version, MatrixEQTL, and planted answers."""

import io
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import distperm
from benchmarks.genome_baselines import genome
from distperm.analyses.trans.tasks import Scanner
from distperm.errors import InputError
from distperm.report.chart import Boxes, Points
from distperm.stats.trans.loci import Loci, fill_gaps
from distperm.stats.trans.residuals import Model
from distperm.stats.trans.scan import scan
from distperm.stats.trans.walk import Genes


def cohort(n_genes=330, n_samples=41, seed=1, **choices):
    made = genome(n_genes, n_samples, seed, **{"breakpoints": 12, "targets": 0.15} | choices)
    frames = (
        pd.DataFrame(values.astype(float), made.genes["gene"], [f"S{j:03}" for j in range(n_samples)])
        for values in (made.expression, made.copy_number)
    )
    return *frames, made.genes[["gene", "chromosome", "start", "end"]]


def run(expression, copy_number, genes, **options):
    options = {"permutations": 25, "workers": 1, "quiet": True, "no_report": True} | options
    return distperm.trans(expression, copy_number=copy_number, annotation=genes, **options)


def residuals(rows, covariates):
    return rows - rows @ np.linalg.pinv(covariates, 1e-10) @ covariates


def partial_r(scores, loci, covariates, own):
    """Give (gene, locus), by one regression for each gene."""
    if own is not None:
        covariates = np.array([np.vstack([covariates, row]) for row in own])
    y, x = residuals(scores[:, None], covariates), residuals(loci, covariates)
    lengths = np.linalg.norm(x, axis=-1)
    return (x @ y.swapaxes(1, 2))[..., 0] / np.where(lengths > 1e-6, lengths, np.inf) / np.linalg.norm(y, axis=-1)


def literal_q(observed, shuffled, draws):
    rates = np.array([(1 + (shuffled >= r - 1e-12).sum()) / (1 + draws) / (observed >= r).sum() for r in observed])
    return [min(1, rates[observed <= r].min()) for r in observed]


@pytest.mark.parametrize(
    ("adjust", "noise", "design"),
    [("none", 0, False), ("cis,instability", 0, True), ("cis,instability", 0.1, True), ("instability", 0.1, False)],
)
def test_everything_equals_the_literal_version(adjust, noise, design):
    (expression, copies, genes), rng, draws = (
        cohort(n_genes=198, n_samples=61, breakpoints=20, targets=0.3),
        np.random.default_rng(0),
        21,
    )
    copies = (copies + noise * rng.standard_normal(copies.shape)).clip(lower=-2)
    expression = expression.round(1).mask(rng.random(expression.shape) < 0.02)
    n = expression.shape[1]
    sheet = pd.DataFrame({"site": np.arange(n) % 3, "purity": rng.random(n)}, expression.columns)
    options = {"samples": sheet, "strata": "site", "covariates": "purity"} if design else {}
    result = run(expression, copies, genes, adjust=adjust, permutations=draws, **options)

    chromosome, values = genes["chromosome"].to_numpy(), copies.to_numpy()
    firsts = np.flatnonzero(np.r_[True, np.diff(values, axis=0).any(axis=1) | (np.diff(chromosome) > 0)])
    loci, strata = values[firsts], sheet["site"].to_numpy() * design
    scores = np.nan_to_num(stats.norm.ppf(expression.rank(axis=1).sub(0.5).div(expression.count(axis=1), axis=0)))
    burden = np.abs(loci - np.median(loci, axis=1, keepdims=True)).mean(axis=0)
    covariates = [*(strata == np.unique(strata)[:, None]), *[sheet["purity"]] * design]
    covariates = np.array(covariates + [stats.norm.ppf((stats.rankdata(burden) - 0.5) / n)] * (adjust != "none"), float)
    own, is_trans = values if "cis" in adjust else None, chromosome[:, None] != chromosome[firsts]

    def cut(given):
        freedom = n - len(given) - 1 - (own is not None)
        return (1 + freedom / stats.t.isf(0.0005, freedom) ** 2) ** -0.5

    orders = [np.arange(n), *np.argsort(Model.of(strata).shuffles(0, slice(0, draws)))]
    assert all((strata[order] == strata).all() for order in orders)
    r = np.array([partial_r(scores, residuals(loci, covariates)[:, o], covariates, own) * is_trans for o in orders])
    best, counts = np.abs(r).max(axis=2), (np.abs(r) >= cut(covariates)).sum(axis=1)
    table = result.genes.sort_values("row")
    assert table["locus_row"].tolist() == np.abs(r[0]).argmax(axis=1).tolist()
    np.testing.assert_allclose(table["score"], r[0, table["row"], table["locus_row"].to_numpy(int)], atol=1e-12)
    np.testing.assert_allclose(table["p_value"], (best >= best[0]).mean(axis=0))
    np.testing.assert_allclose(table["q_value"], literal_q(best[0], best[1:], draws))

    by_chromosome = np.maximum.reduceat(np.abs(r), np.unique(chromosome[firsts], return_index=True)[1], axis=2)
    pairs = np.sort(by_chromosome[0][by_chromosome[0] >= cut(covariates)])[::-1]
    np.testing.assert_allclose(result.pairs["score"].abs(), pairs, atol=1e-12)
    np.testing.assert_allclose(result.pairs["score"], r[0, result.pairs["row"], result.pairs["locus_row"].astype(int)])
    np.testing.assert_allclose(result.pairs["q_value"], literal_q(pairs, by_chromosome[1:], draws))

    def p_of(count):
        return (1 + (counts[1:].max(axis=1)[:, None] >= count).sum(axis=0)) / (1 + draws)

    assert result.loci["n_genes"].tolist() == counts[0].tolist()
    np.testing.assert_allclose(result.loci["p_value"], p_of(counts[0]))
    peaks = []
    while True:
        given = np.vstack([covariates, loci[peaks]])
        left = partial_r(scores, loci, given, own) * is_trans
        left *= np.abs(left) >= cut(given)
        if not (significant := p_of((left != 0).sum(axis=0)) < 0.05).any():
            break
        peaks.append(((left**2).sum(axis=0) * significant).argmax())
        targets = result.targets[result.targets["hotspot"] == len(peaks)].sort_values("row")
        np.testing.assert_allclose(targets["score"], left[left[:, peaks[-1]] != 0, peaks[-1]])
    assert result.hotspots["locus_row"].tolist() == peaks
    assert peaks or noise


@pytest.mark.parametrize("changing", [2, 60], ids=["walk", "product"])
def test_near_ties_are_decided_as_in_float64(changing):
    """After a long walk past huge values, loci and the cut differ by far less than float32 can tell."""
    rng, n, count = np.random.default_rng(2), 60, 6_000
    steps = np.zeros((count, n))
    sizes = np.where(np.arange(count) < count - 300, 0.3, 1e-9)[:, None] * rng.standard_normal((count, changing))
    np.put_along_axis(steps, rng.random((count, n)).argsort()[:, :changing], sizes, axis=1)
    values, model = steps.cumsum(axis=0), Model.of(np.zeros(n, int))
    values[100:200, 0] += 1e5
    loci = Loci.of(values, np.zeros(count, int), model)
    assert (len(loci.singles) > 0) == (changing == n)
    units = loci.units[-1] + 0.05 * rng.standard_normal((40, n))
    units[1:20] = units[0] + 1e-9 * rng.standard_normal((19, n))
    model.residualise(units)
    r = np.abs(units @ loci.units.T)
    cut = np.sort(r[:20, -300:], axis=None)[3000:3002].mean()
    found = scan(loci, model, model, Genes(units, units[:0], np.ones(40, int)), np.arange(n)[None], cut)
    assert found.counts[0].tolist() == (r >= cut).sum(axis=0).tolist()
    assert found.best_locus[0].tolist() == r.argmax(axis=1).tolist()


def test_rounding_does_not_drift_along_a_chromosome():
    rng, n, count = np.random.default_rng(3), 50, 20_000
    values = np.zeros((count, n))
    for locus in range(count):
        values[locus] = values[locus - 1]
        values[locus, rng.integers(n, size=3)] = rng.standard_t(2, 3).round(1)
    loci = Loci.of(values, np.zeros(count, int), Model.of(np.zeros(n, int)))
    genes = loci.units[:: count // 20]  # Each copies a locus, which is the worst case.
    sums, walked, singles = np.zeros(20, np.float32), np.empty((count, 20)), genes.T.astype(np.float32)
    for locus in range(count):
        sums *= not loci.is_fresh[locus]
        for change in range(*loci.firsts[locus : locus + 2]):
            sums += loci.step[change] * singles[loci.sample[change]]
        walked[locus] = sums * loci.scale[locus]
    assert (np.abs(walked - loci.units @ genes.T).max(axis=1) < loci.slack / 4).all()
    assert loci.slack.max() < 1e-5


def assert_same_tables(left, right):
    for name, table in left.tables.items():
        pd.testing.assert_frame_equal(table, right.tables[name], check_exact=True)


@pytest.mark.parametrize("noise", [0, 0.1], ids=["walk", "product"])
def test_the_same_bits_however_it_is_cut(noise, monkeypatch):
    expression, copies, genes = cohort(n_samples=120)
    copies += noise * np.random.default_rng(0).standard_normal(copies.shape)
    whole = run(expression, copies, genes, permutations=70, chunk_genes=1000)
    reversed_columns = expression.iloc[:, ::-1], copies.sample(frac=1, random_state=0), genes
    assert_same_tables(whole, run(*reversed_columns, permutations=70, chunk_genes=37, workers=3))
    monkeypatch.setattr("distperm.stats.trans.scan._PRODUCT_LOCI", 20)
    monkeypatch.setattr("distperm.analyses.trans.shuffling._MOST_DRAWS", 4)
    monkeypatch.setattr("distperm.analyses.trans.shuffling._MOST_RECEIPTS", 3)
    cut = run(expression, copies, genes, permutations=70, chunk_genes=1000)
    assert_same_tables(whole, cut)
    assert cut.run["execution"]["tasks"]["computed"] <= whole.run["execution"]["tasks"]["computed"] + 1


def test_an_interrupted_run_resumes(tmp_path, monkeypatch):
    inputs, shuffle = cohort(n_samples=120), Scanner.shuffle

    def fail_later(self, observed, seed, draws, part):
        if len(list(tmp_path.rglob("shuffle-*/*.npz"))):
            raise KeyboardInterrupt
        return shuffle(self, observed, seed, draws, part)

    with monkeypatch.context() as patch:
        patch.setattr(Scanner, "shuffle", fail_later)
        with pytest.raises(KeyboardInterrupt):
            run(*inputs, permutations=300, out=tmp_path / "out", chunk_genes=400)
    resumed = run(*inputs, permutations=300, out=tmp_path / "out")
    assert resumed.run["execution"]["tasks"]["resumed"] >= 3
    assert len(resumed.hotspots)
    assert_same_tables(run(*inputs, permutations=300, out=tmp_path / "again"), resumed)
    assert resumed.to_xarray()["copy_number"].dims == ("locus", "sample")


def test_gaps_take_the_nearest_value():
    gap = np.nan
    values = np.array([[1, gap, gap, 7], [gap, 4, gap, 8], [gap, gap, gap, 9], [2, 5, gap, 6]])
    fill_gaps(values, np.array([0, 10, 20, 100]))
    assert values.tolist() == [[1, 4, 4, 7], [1, 4, 4, 8], [1, 4, 4, 9], [2, 5, 5, 6]]


def test_awkward_genes_get_a_status_and_gaps_are_counted():
    expression, copies, genes = cohort()
    expression.iloc[0], expression.iloc[1, :22], expression.iloc[2, :22] = 3.0, 0.0, np.nan
    expression.iloc[4, :2], copies.iloc[50:53, 0], copies.iloc[60] = np.nan, np.nan, np.nan
    expression.iloc[5] = copies.iloc[5]
    result = run(expression, copies.drop("G70"), genes.drop(3), statistic="pearson")
    status = result.genes.sort_values("row")["status"].tolist()
    assert status[:6] == ["constant", "too_sparse", "too_few_samples", "unmatched", "ok", "collinear"]
    assert set(status[6:]) == {"ok"}
    assert [result.run["counts"][f"{name}_gaps"] for name in ("copy_number", "expression")] == [3, 2]
    np.testing.assert_array_equal(result.matrix("copy_number", "G70"), copies.loc[["G69"]].clip(lower=-2))
    assert "Gaps in copy number (3)" in result.report()


def test_what_a_locus_was_tested_against():
    expression, copies, genes = cohort()
    result = run(expression, copies, genes)
    pair = result.pairs.iloc[0]
    tested = result.tested_against(pair["locus"])
    assert set(tested.genes["gene"]) == set(genes["gene"][genes["chromosome"] != int(pair["locus_chromosome"])])
    rows = np.array([pair["row"]])
    scores = stats.norm.ppf((stats.rankdata(tested.expression[rows], axis=1) - 0.5) / 41)
    given = np.vstack([np.ones(41), tested.adjustment.covariates])
    assert partial_r(scores, tested.against[None], given, tested.own_covariate[rows]) == pytest.approx(pair["score"])


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"annotation": None}, "no positions.*--annotation"),
        ({"adjust": "none,cis"}, "none cannot be combined"),
        ({"adjust": "purity"}, "not one of cis, instability, none"),
        ({"exclude_samples": [f"S{j:03}" for j in range(35)]}, "6 samples are too few.*9 are needed"),
    ],
)
def test_bad_input_is_refused(change, message):
    expression, copies, genes = cohort()
    with pytest.raises(distperm.InputError, match=message):
        distperm.trans(expression, **{"copy_number": copies, "annotation": genes, "quiet": True} | change)


def test_r_equals_matrix_eqtl(public):
    folder, expected = public / "data/tcga_acc", public / "expected"
    loci, top = (pd.read_csv(expected / f"acc_trans_{name}.tsv", sep="\t") for name in ("loci", "top500_expressed"))
    expression, copies = (
        pd.read_csv(folder / f"{n}.tsv.gz", sep="\t", index_col=0) for n in ("expression", "copy_number")
    )
    expression, genes = expression[(expression > 0).all(axis=1)], folder / "genes.tsv"
    # Calls are used as they are, so no floor is applied.
    options = {"statistic": "pearson", "adjust": "none", "permutations": 1, "copy_number_scale": "calls"}
    pairs = run(expression, copies.loc[loci["locus"]], genes, **options).pairs
    top = top.assign(r=top["t"] / np.sqrt(75 + top["t"] ** 2)).drop_duplicates(["gene", "locus_chromosome"])
    assert len(top) > 20
    assert pairs["gene"][: len(top)].tolist() == top["gene"].tolist()
    np.testing.assert_allclose(pairs["score"][: len(top)], top["r"], rtol=1e-8)


def check_the_hotspots_figures(result):
    (hotspot,), (pairs, counts) = result.hotspots.to_dict("records"), result.chart("map").panels
    drawn = [gene for mark in pairs.marks if isinstance(mark, Points) for gene in mark.link.ids]
    assert sorted(drawn) == sorted(result.pairs.query("q_value < 0.05")["gene"])
    bars, peak = (next(mark for mark in counts.marks if isinstance(mark, kind)) for kind in (Boxes, Points))
    assert (bars.top.max(), peak.y.item()) == (result.loci["n_genes"].max(), hotspot["n_genes"])
    assert peak.link == ("hotspot", ["1"])

    copies = result.matrix("copy_number", hotspot["locus"]).iloc[0]
    locus, targets = result.content().views["hotspot", "1"].charts
    for chart in locus, result.chart("locus", where=hotspot["locus"]):
        bars = [mark for mark in chart.panels[1].marks if isinstance(mark, Boxes)]
        assert {id_: top for mark in bars for id_, top in zip(mark.link.ids, mark.top, strict=True)} == dict(copies)
    target = result.targets["gene"][0]
    expression, (line, *points) = result.matrix("expression", target).iloc[0], targets.panels[0].marks
    assert targets.panels[0].title == f"{target}\nr {result.targets['score'][0]:.2f}"
    assert line.y == pytest.approx(np.polyval(np.polyfit(copies, expression, 1), line.x))
    for mark in points:
        assert (mark.x.tolist(), mark.y.tolist()) == (
            copies[mark.link.ids].tolist(),
            expression[mark.link.ids].tolist(),
        )


def test_a_result_with_no_hit_has_a_page_and_figures():
    expression, copy_number, genes = cohort(110, targets=0)
    awkward = {expression.index[0]: "<script>$x^$"}
    expression.iloc[1] = 0
    frames = expression.rename(awkward), copy_number.rename(awkward), genes.replace({"gene": awkward})
    result = run(*frames, permutations=3)
    content = result.content()
    assert (list(content.tabs), content.views) == (["Overview", "Genes", "Pairs", "Patients", "Checks"], {})
    assert result.chart("map").panels[0].marks[-1].texts == ["No pair has q < 0.05."]
    assert all(words not in result.report() for words in ("called a hotspot", "<script>$x"))
    first, flat = result.chart("genes", genes=["<script>$x^$", expression.index[1]]).panels
    best = result.genes.set_index("gene").loc["<script>$x^$"]
    drawn = np.concatenate([mark.x for mark in first.marks if isinstance(mark, Points)])
    assert sorted(drawn) == sorted(result.matrix("copy_number", best["locus_row"]).iloc[0])
    assert flat.title.endswith("not tested")
    for figure in result.plot("map"), result.plot_gene("<script>$x^$"), result.plot("locus", where="chr2"):
        figure.savefig(io.BytesIO(), dpi=30)
    with pytest.raises(InputError, match="no hotspot 1"):
        result.chart("targets")


def test_the_simulated_hotspot_comes_back_with_its_gene_set(cli):
    cli("simulate --genes 880 --out .")
    said = cli(
        "trans expression.tsv --copy-number segments.seg --annotation genes.tsv --permutations 99 --workers 1 --out out"
    )
    result, known = distperm.open_result("out"), pd.read_csv("genes.tsv", sep="\t", index_col=0)
    assert result.hotspots["locus_row"].tolist() == [result.locus_row(known["hotspot"].idxmax())]
    assert result.hotspots["top_targets"][0].split(",")[0] in said.split("Hotspots")[1]
    assert known["hotspot_target"][result.pairs.query("q_value < 0.05")["gene"]].mean() >= 0.9
    page = Path("out/report.html").read_text()
    assert all(words in page for words in ("largest sum of r²", "880 genes in 80 of 120 samples", "by the overlap"))
    assert "at their minimum" not in page
    check_the_hotspots_figures(result)
    sets = distperm.enrich("out", sets="gene_sets.gmt", permutations=200, workers=1, quiet=True).sets
    assert (sets["set"][0], sets["score"][0] < 0) == ("HOTSPOT_TARGETS", True)
