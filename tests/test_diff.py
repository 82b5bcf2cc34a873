"""`diff`: which genes are the same, and what counts as a change."""

import numpy as np
import pandas as pd
import pytest

import distperm
from distperm.comparison.changes import compare, describe_changes


def ranked(*rows):
    """Make a table from (id, p) in input order. None is an untested gene, and q is p."""
    table = pd.DataFrame(rows, columns=["gene", "p_value"]).astype({"p_value": float})
    p = table["p_value"]
    table = table.assign(row=table.index, statistic="t", q_value=p, log10_p=np.log10(p))
    return table.assign(rank=p.rank(method="first").astype("Int64")).sort_values("rank")


def listed(old, new):
    return compare(old, new)[["change", "gene"]].to_numpy().tolist()


@pytest.mark.parametrize(
    ("one", "other"),
    [
        (["ERBB2|2064", "MYC|4609"], ["ERBB2", "MYC"]),
        (["ERBB2 (2064)", "MYC (4609)"], ["HER2|2064", "MYC|4609"]),
        (["ENSG00000141736.14", "ENSG00000136997.21"], ["ENSG00000141736.9", "ENSG00000136997"]),
    ],
)
def test_ids_meet_as_within_a_run(one, other):
    old, new = ranked((one[0], 1e-5), (one[1], 1e-3)), ranked((other[1], 0.5), (other[0], 1e-5))
    assert listed(old, new) == [["lost", other[1]]]
    assert listed(new, old) == [["gained", one[1]]]


def test_repeated_ids_pair_in_order_and_two_genes_never_share_one():
    old = ranked(("A", 1e-9), ("A", 0.5), ("B|1", 1e-3), ("B|2", 1e-4))
    new = ranked(("B", 0.5), ("A", 1e-9), ("A", 0.01))
    assert listed(old, new) == [["gained", "A"], ["no_longer_tested", "B|2"], ["no_longer_tested", "B|1"]]


def test_an_untested_gene_is_neither_lost_nor_gained():
    old = ranked(("A", 1e-3), ("B", 1e-4), ("C", None), ("D", 0.5))
    new = ranked(("A", None), ("C", 1e-3), ("E", 1e-6))
    assert describe_changes(compare(old, new)) == (
        "of the genes at q < 0.05, 0 gained, 0 lost, 0 moved, 2 newly tested ('E', 'C'), 2 no longer tested ('B', 'A')."
    )


def test_the_largest_changes_come_first():
    old = ranked(("A", 1e-9), ("B", 1e-8), ("C", 1e-7), ("D", 0.04), ("E", 1e-6), ("F", 0.06), ("G", 0.9))
    new = ranked(("A", 1e-4), ("B", 1e-8), ("C", 1e-7), ("D", 0.06), ("E", 0.9), ("F", 0.01), ("G", 0.02))
    assert "".join(compare(old, new)["gene"][:5]) == "GFEDA"


def test_two_spellings_of_one_cohort_do_not_differ(cli, cohort):
    options = {"samples": "s.tsv", "group": "status", "case": "tumour", "no_report": True, "quiet": True}
    spelled = cohort.expression.rename(index=lambda gene: f"{gene}|{int(gene[1:]) + 1000}")
    for out, expression in (("a", cohort.expression), ("b", spelled), ("c", spelled.drop("G1|1001"))):
        distperm.outliers(expression, statistic="t", out=out, **options)
    assert "0 gained, 0 lost" in (said := cli("diff a b"))
    assert "tested" not in said
    assert "1 no longer tested ('G1')" in cli("diff a c")
