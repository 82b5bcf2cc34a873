"""The whole `cis` command: its inputs, its table, and its result folder."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from conftest import make_cohort
from scipy import stats

import distperm
from distperm.analyses.cis.chunk_test import CisTest
from distperm.comparison.designs import stored_adjustment

QUICK = {"quiet": True, "workers": 1, "method": "fixed", "permutations": 200}
FILES = "cis e.tsv --copy-number c.tsv --method fixed --permutations 200 --no-report --workers 1"


def by_row(result, cause=None):
    return result.rows_of(cause).sort_values("row").set_index("gene")


def methylation_for(cohort):
    noise = np.random.default_rng(1).normal(0, 1, cohort.by.shape)
    return (1 / (1 + np.exp(noise))).round(3) + 0 * cohort.by


def test_scores_slopes_and_adjusted_p_values_are_scipys():
    cohort = make_cohort()
    result = distperm.cis(cohort.expression, copy_number=cohort.by, fwer=True, **QUICK)
    genes = by_row(result)
    for gene, values in cohort.expression.iterrows():
        y = values.dropna()
        x, z = cohort.by.loc[gene, y.index], stats.norm.ppf((stats.rankdata(y) - 0.5) / len(y))
        expected = stats.pearsonr(x, z)[0], stats.linregress(x, y).slope, len(y)
        assert genes.loc[gene, ["score", "slope", "n_samples"]].tolist() == pytest.approx(expected)
    assert genes["q_value"].tolist() == pytest.approx(stats.false_discovery_control(genes["p_value"]))
    assert genes["p_fwer"].min() == pytest.approx(60 * genes["p_value"].min())
    assert set(result.genes["gene"][:12]) < set(cohort.expression.index[::4])


def test_each_cause_has_its_own_side_ranks_and_q_values():
    cohort = make_cohort(samples=60)
    causes = {"copy_number": cohort.by, "methylation": methylation_for(cohort)}
    result = distperm.cis(cohort.expression, **causes, **QUICK)
    assert result.causes == result.genes["cause"][:3].tolist() == ["copy_number", "methylation", "joint"]
    assert result.genes["rank"].is_monotonic_increasing
    for cause, side in zip(result.causes, ("greater", "less", "none"), strict=True):
        ranked = result.ranked(cause)
        assert ranked["rank"].tolist() == list(range(1, 61))
        assert set(ranked["direction"].fillna("none")) == {side}
        assert ranked["q_value"].tolist() == pytest.approx(stats.false_discovery_control(ranked["p_value"]))
    shares = by_row(result, "copy_number")["share"] + by_row(result, "methylation")["share"]
    assert shares.tolist() == pytest.approx(by_row(result, "joint")["share"].tolist())
    turned = distperm.cis(cohort.expression, **causes, alternative="less", **QUICK)
    assert set(turned.ranked("copy_number")["direction"]) == {"less"}
    assert result.to_xarray()["score"].dims == ("cause", "gene")


def test_a_sample_or_a_gene_needs_only_one_cause():
    cohort = make_cohort(samples=60, missing=0)
    copies, methylation = cohort.by.iloc[1:, 5:], methylation_for(cohort).iloc[:1:-1, :1:-1]
    result = distperm.cis(cohort.expression, copy_number=copies, methylation=methylation, **QUICK)
    assert result.samples == list(cohort.expression.columns[2:])
    for name, given in (("copy_number", copies), ("methylation", methylation)):
        assert np.array_equal(result.matrix(name), given.reindex(cohort.by.index, columns=result.samples), True)
    statuses = result.genes.pivot(index="gene", columns="cause", values="status")[result.causes]
    assert statuses.loc[["G0", "G1"]].to_numpy().tolist() == [["unmatched"] * 3, ["ok", "unmatched", "ok"]]
    assert by_row(result, "joint").loc["G2", "n_samples"] == 55


@pytest.mark.parametrize(("scale", "neutral"), [("ratio", 1), ("copies", 2), ("log2", None)])
def test_copy_number_becomes_floored_log2_ratios(scale, neutral):
    cohort = make_cohort()
    ratios = cohort.by - 0.2
    ratios.iloc[0, 0] = -8
    result = distperm.cis(cohort.expression, copy_number=neutral * 2**ratios if neutral else ratios, **QUICK)
    assert result.run["copy_number_scale"] == scale
    assert np.allclose(result.matrix("copy_number"), ratios.clip(lower=-2))


def test_calls_stay_as_they_are_and_a_scale_can_be_stated():
    cohort = make_cohort()
    calls = (2 * cohort.by).round().clip(0, 2)
    assert np.array_equal(distperm.cis(cohort.expression, copy_number=calls, **QUICK).matrix("copy_number"), calls)
    stated = distperm.cis(cohort.expression, copy_number=calls, copy_number_scale="copies", **QUICK)
    assert np.array_equal(stated.matrix("copy_number"), calls.replace({0: -2, 1: -1, 2: 0}))
    logged = distperm.cis(cohort.expression, copy_number=2 * 2**cohort.by, copy_number_preprocess="log2", **QUICK)
    assert np.allclose(logged.matrix("copy_number"), cohort.by + 1)
    with pytest.raises(distperm.InputError, match="negative values, so they are not total copy numbers"):
        distperm.cis(cohort.expression, copy_number=cohort.by - 1, copy_number_scale="copies", **QUICK)
    with pytest.raises(distperm.InputError, match="fits neither"):
        distperm.cis(cohort.expression, copy_number=cohort.by + 500, **QUICK)


def test_probes_are_averaged(cli, cohort):
    rng = np.random.default_rng(0)
    probes = pd.DataFrame(rng.random((200, 40)).round(3), [f"cg{n:08d}" for n in range(200)], cohort.by.columns)
    probes = probes.mask(rng.random(probes.shape) < 0.1)
    symbols = rng.choice(cohort.by.index, 200)
    probes.assign(Gene_Symbol=symbols).rename_axis("probe").to_csv("m.tsv", sep="\t")
    said = cli("cis e.tsv --methylation m.tsv --method fixed --permutations 50 --chunk-genes 7 --no-report --out out")
    assert "which are averaged" in said
    result, means = distperm.open_result("out"), probes.groupby(symbols).mean().reindex(cohort.by.index)
    assert np.allclose(result.matrix("methylation"), means, equal_nan=True)
    assert (by_row(result)["status"] == "ok").tolist() == means.notna().any(axis=1).tolist()


@pytest.mark.parametrize("has_probe_ids", [True, False])
def test_a_probe_counts_once_for_each_gene_that_it_names(cohort, tmp_path, has_probe_ids):
    names = ["G0;G1", "G1", "G2;G2;G3", "G3, G4", "G5", "OTHER;G6"]
    values = np.random.default_rng(0).random((6, 40))
    probes = pd.DataFrame(values, pd.Index(names, name="Hugo_Symbol"), cohort.by.columns).reset_index()
    probes.insert(0, "probe", [f"cg{n:08d}" for n in range(6)])
    probes.iloc[:, 1 - has_probe_ids :].to_csv(tmp_path / "m.tsv", sep="\t", index=False)
    result = distperm.cis(cohort.expression, methylation=tmp_path / "m.tsv", **QUICK)
    means = [values[rows].mean(axis=0) for rows in ([0], [0, 1], [2], [2, 3], [3], [4], [5])]
    assert np.allclose(result.matrix("methylation")[:7], means)
    assert (by_row(result)["status"] == "ok").tolist() == [True] * 7 + [False] * (len(cohort.by) - 7)


def test_a_maf_leaves_unnamed_samples_missing(cli, cohort):
    calls = [("G0", sample, "Missense_Mutation") for sample in cohort.by.columns[:30:3]]
    calls += [("G1", sample, "Silent") for sample in cohort.by.columns[:30]]
    calls += [("G3", "S0", "Nonsense_Mutation")]
    titles = ["Hugo_Symbol", "Tumor_Sample_Barcode", "Variant_Classification"]
    pd.DataFrame(calls, columns=titles).to_csv("m.maf", sep="\t", index=False)
    assert "Missing in" in cli(f"{FILES} --mutations m.maf --out out")
    result = distperm.open_result("out")
    assert result.matrix("mutations", "G0").iloc[0].fillna(-1).tolist() == [1, 0, 0] * 10 + [-1] * 10
    assert by_row(result, "mutations")["status"][:4].tolist() == ["ok", "constant", "unmatched", "too_few_samples"]
    assert by_row(result).loc["G3", "n_samples"] == cohort.expression.loc["G3"].count()
    cli(f"{FILES} --mutations m.maf --min-carriers 1 --out all")
    assert by_row(distperm.open_result("all"), "mutations").loc["G3", "status"] == "ok"


def test_bad_input_is_refused(cli, cohort):
    assert "Give at least one cause" in cli("cis e.tsv --out out", status=2)
    cohort.by.assign(S7=cohort.by["S7"] * 40).to_csv("c.tsv", sep="\t")
    assert "--exclude-samples S7" in cli(f"{FILES} --out out", status=2)
    assert "Kept, as asked" in cli(f"{FILES} --keep-suspect-samples --out kept")
    (0 * cohort.by).to_csv("c.tsv", sep="\t")
    assert "No gene can be tested (60 constant)" in cli(f"{FILES} --out flat", status=2)


def test_a_result_keeps_its_design(cli, cohort):
    cli(f"{FILES} --samples s.tsv --strata status --covariates purity,batch --out out")
    adjustment = stored_adjustment(distperm.open_result("out"))
    assert (adjustment.names, adjustment.is_categorical.tolist()) == (["batch", "purity"], [True, False])
    assert adjustment.strata.tolist() == pd.factorize(cohort.sheet["status"])[0].tolist()
    assert adjustment.covariates.tolist() == [
        pd.factorize(cohort.sheet["batch"])[0].tolist(),
        cohort.sheet["purity"].tolist(),
    ]


def test_resuming_history_and_diff(cli, cohort, monkeypatch):
    methylation_for(cohort).to_csv("m.tsv", sep="\t")
    command, real = f"{FILES} --methylation m.tsv", CisTest.__call__
    assert "nothing was computed" in cli(f"{command} --dry-run --out whole")
    cli(f"{command} --out whole")

    def fail_later(task, rows):
        if rows.start >= 30:
            raise OSError("the disk went away")
        return real(task, rows)

    with monkeypatch.context() as patch:
        patch.setattr(CisTest, "__call__", fail_later)
        cli(f"{command} --chunk-genes 10 --out out", status=1)
    assert "resuming" in cli(f"{command} --out out")
    assert Path("out/genes.tsv").read_text() == Path("whole/genes.tsv").read_text()
    assert "0 gained, 0 lost, 0 moved" in cli("diff whole out")
    cli(f"{command} --alternative less --history --out out")
    changes = pd.read_csv("out/changes.tsv", sep="\t")
    assert set(changes.loc[changes["change"] == "lost", "cause"]) == {"copy_number"}
    cli("explain e.tsv --by c.tsv --label above:0.5 --method fixed --permutations 50 --no-report --out labels")
    assert "two results of one command" in cli("diff labels out", status=2)


def test_explain_points_to_cis_when_labels_are_scarce(cli, cohort):
    command = "explain e.tsv --by c.tsv --method fixed --permutations 50 --no-report"
    assert cli(f"{command} --label above:1.15 --out few").count("`distperm cis`") == 1
    assert "`distperm cis`" in distperm.open_result("few").report()
    assert "cis" not in cli(f"{command} --label above:0.5 --out many").split("Results are")[0].replace(
        str(Path.cwd()), ""
    )


def test_planted_drivers_come_back_and_are_reported(cli):
    cli("simulate --genes 1100 --samples 90 --out .")
    said = cli(
        "cis expression.tsv --copy-number segments.seg --methylation methylation.tsv --annotation genes.tsv "
        "--method fixed --permutations 1000 --workers 1 --out out"
    )
    result, known = distperm.open_result("out"), pd.read_csv("genes.tsv", sep="\t", index_col=0)
    drivers = known["driver"].dropna()
    assert len(drivers) == 6
    assert dict(drivers).items() <= dict(zip(result.peaks["candidate"], result.peaks["kind"], strict=True)).items()
    assert by_row(result).loc[drivers.index, "peak_rank"].tolist() == [1] * 6
    assert result.peaks["candidate"][0] in said.split("Focal peaks")[1]
    assert known["silenced"][result.ranked("methylation")["gene"][:20]].all()
    labels = [panel.get_xlabel() for panel in result.plot_gene(drivers.index[0]).axes]
    assert labels == ["Copy number (log2)", "Methylation"]
    page = Path("out/report.html").read_text()
    assert all(words in page for words in ("Walter et al. 2011", "Shapley", "floored at -2", "Focal peaks"))
    content = result.content()
    assert list(content.tabs) == ["Overview", "Genes", "Peaks", "Patients", "Checks"]
    assert list(content.views) == [("peak", str(number)) for number in result.peaks["peak"]]
    firsts = content.tabs["Peaks"][1].rows.query("peak_rank == 1 and follows")
    assert firsts["gene"].tolist() == [gene for gene in result.peaks["candidate"] if gene]
    patients = content.tabs["Patients"][-1]
    counts = [name for name, column in patients.columns.items() if column.heading.startswith("Peaks of")]
    assert patients.rows[counts].to_numpy().sum() == result.peaks.query("p_value < 0.05")["n_carriers"].sum()


@pytest.mark.parametrize(
    ("folder", "copy_number", "further", "drivers"),
    [
        ("tcga_acc", "segments.seg.gz", {}, {"ZNRF3", "CDKN2A", "TERT"}),
        ("cptac_ucec", "copy_number.tsv.gz", {"exclude_samples": "S090"}, {"ERBB2"}),
    ],
)
def test_known_drivers_of_public_cohorts(public, folder, copy_number, further, drivers):
    data = public / "data" / folder
    result = distperm.cis(
        data / "expression.tsv.gz", copy_number=data / copy_number, annotation=data / "genes.tsv", **further, **QUICK
    )
    assert drivers <= set(result.genes.loc[result.genes["peak_rank"].fillna(99) <= 8, "gene"])
