"""`subtypes`: the tree against a literal one, its p-values, and its files."""

import itertools
from collections import Counter
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from conftest import ROOT
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

import distperm
from distperm.stats.clustering import nulls
from distperm.stats.clustering.classes import choose_classes
from distperm.stats.clustering.tree import SHARED, count_returns, grow_tree, members, pack, resampled_genes
from validation import classes


def literal_tree(calls):
    """List (cases, shared genes) in the order of merging."""
    clusters, merged = {(case,): set(np.flatnonzero(calls[:, case])) for case in range(calls.shape[1])}, []
    while len(clusters) > 1:
        one, other = max(
            itertools.combinations(sorted(clusters), 2), key=lambda pair: len(clusters[pair[0]] & clusters[pair[1]])
        )
        cases = tuple(sorted(one + other))
        clusters[cases] = clusters.pop(one) & clusters.pop(other)
        merged.append((cases, len(clusters[cases])))
    return merged


def tree_of(calls):
    return grow_tree(pack(calls, np.arange(len(calls))))


@given(st.integers(0, 10**6), st.integers(0, 150), st.integers(2, 14), st.floats(0, 1))
def test_the_tree_is_the_literal_one(seed, genes, cases, rate):
    calls = np.random.default_rng(seed).random((genes, cases)) < rate
    tree = tree_of(calls)
    assert [
        (tuple(sorted(own)), shared) for own, shared in zip(members(tree), tree[:, SHARED], strict=True)
    ] == literal_tree(calls)


def test_support_counts_the_literal_trees_of_resampled_genes():
    calls = np.random.default_rng(0).random((70, 8)) < 0.5
    draws = [resampled_genes(70, 3, replicate) for replicate in range(100)]
    seen = Counter(cases for genes in draws for cases, shared in literal_tree(calls[genes]) if shared)
    assert count_returns(calls, tree_of(calls), 3, 0, 100).tolist() == [seen[cases] for cases, _ in literal_tree(calls)]
    assert stats.chisquare(np.bincount(np.concatenate(draws))).pvalue > 0.001


def test_shuffles_keep_both_totals_and_are_uniform():
    calls = np.array([[1, 1, 0, 0], [1, 0, 1, 0], [0, 1, 0, 1], [1, 0, 0, 0]], bool)
    seen = Counter(
        tuple(nulls.shuffled(pack(calls, np.arange(4)), 1, replicate)[0].tolist()) for replicate in range(6000)
    )

    def totals(words):
        matrix = (np.array(words) >> np.arange(4)[:, None]) & 1
        return matrix.sum(axis=0).tolist(), matrix.sum(axis=1).tolist()

    assert set(seen) == {
        words for words in itertools.product(range(16), repeat=4) if totals(words) == ([3, 2, 1, 1], [2, 2, 2, 1])
    }
    assert stats.chisquare(list(seen.values())).pvalue > 0.001


@pytest.mark.parametrize("seed", range(3))
def test_planted_classes_are_recovered(seed):
    assert classes.planted(seed)[0] >= 0.9


def test_no_class_is_nearly_everyone_once_the_others_are_assigned():
    calls = np.zeros((200, 50), bool)
    calls[:30, :20] = True
    tree = tree_of(calls)
    row = [sorted(own) for own in members(tree)].index(list(range(20)))
    p_values = np.where(np.arange(49) == row, 0.001, 1)
    assert choose_classes(calls, tree, p_values) == [row]
    calls[:29, 20:41] = True
    calls[30:] = np.random.default_rng(0).random((170, 50)) < 0.4
    calls[30:, 20:41] = False
    calls[30:, 41:] = True
    assert choose_classes(calls, tree, p_values) == []


def test_false_alarms():
    assert sum(map(classes.structureless_alarm, range(200))) <= 15
    significant, distinct = np.sum([classes.continuum_alarms(seed, 2, 1) for seed in range(30)], axis=0)
    assert significant > 20
    assert distinct <= 4


def test_the_demo_and_the_files_of_subtypes(cli):
    said = cli("demo --out demo")
    assert "recovered 3 of 3 planted classes, in 3 found; 80 of 80" in said
    assert "recovered 120 of 120" in said
    assert "6 of 6 planted drivers" in said
    assert "recovered 1 of 1 planted hotspot at its very gene, in 1 found" in said
    assert "recovered 1 of 1 planted set" in said
    assert cli("demo --out demo").count("up to date") == 6

    shown = "--samples demo/data/samples.tsv --show-columns planted_class"
    cli(f"subtypes demo/outliers --model tree --max-q 0.05 {shown} --out tree")
    result, calls = distperm.open_result("tree"), distperm.open_result("demo/outliers").matrix("calls")
    samples = pd.read_parquet("tree/samples.parquet")
    for name, core in samples[samples["core"]].groupby("subtype"):
        shared = calls.loc[result.tables["selected"]["gene"], core["sample"]].all(axis=1)
        assert (
            result.signatures.loc[result.signatures["subtype"] == name, "gene"].tolist()
            == shared.index[shared].tolist()
        )
        np.testing.assert_allclose(
            samples[f"coverage_{name}"], calls.loc[shared.index[shared], samples["sample"]].mean()
        )
    assert sorted(result.classes["planted_class in all"]) == ["26 C", "27 A", "27 B"]
    newick = Path("tree/tree.nwk").read_text()
    assert newick == Path("demo/subtypes/tree.nwk").read_text()
    assert (newick.count("'"), newick.count("("), newick.count(")1/0.002/0.002")) == (160, newick.count(")"), 3)

    again = distperm.subtypes("demo/outliers", model="tree", max_q=0.05, workers=1, quiet=True)
    pd.testing.assert_frame_equal(again.tables["subtrees"], result.tables["subtrees"], check_exact=True)
    assert "needs a result of `outliers`" in cli("subtypes demo/explain --out other", status=2)
    assert "no statistic 'copa'" in cli("subtypes demo/outliers --statistic copa --out other", status=2)


@pytest.mark.parametrize(
    ("limit", "message"), [("--max-p 1e-30", "No gene is selected"), ("--max-p 1", "No class is significant")]
)
@pytest.mark.parametrize("model", ["mixture", "tree"])
def test_finding_nothing_is_said(cli, cohort, limit, message, model):
    cohort.expression.drop(cohort.expression.index[1::10]).to_csv("e.tsv", sep="\t")
    cli("outliers e.tsv --samples s.tsv --group status --case tumour --statistic copa --no-report --out outliers")
    assert message in cli(f"subtypes outliers {limit} --model {model} --out classes")
    assert message in Path("classes/report.html").read_text()
    result = distperm.open_result("classes")
    assert (result.samples["subtype"].isna().all(), len(result.samples), len(result.signatures)) == (True, 24, 0)


def test_the_2010_config(cli):
    cli("simulate --genes 500 --samples 60 --out data")
    values = pd.read_csv("data/expression.tsv", sep="\t", index_col=0)
    (2**values).round(1).to_csv("data/intensities.tsv", sep="\t")
    sheet = pd.read_csv("data/samples.tsv", sep="\t", index_col=0)
    sheet.assign(group=sheet["status"].map({"tumour": "LN+", "normal": "LN-"})).to_csv("data/nodes.tsv", sep="\t")
    Path("paper.yaml").write_text((ROOT / "configs/wang2010.yaml").read_text())
    cli("run paper.yaml --no-report")
    found = distperm.open_result("results/classes").samples
    assert classes.adjusted_rand_index(sheet.loc[found["sample"], "planted_class"], found["subtype"].fillna("")) > 0.9
