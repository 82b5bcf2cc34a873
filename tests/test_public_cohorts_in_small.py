"""What the public cohorts also show, on small data, so that it is tested where they are absent."""

from pathlib import Path

import numpy as np
import pandas as pd
from conftest import in_input_order
from scipy.stats import permutation_test

import distperm

EXPLAIN = "explain e.tsv --label above:0.5 --method fixed --permutations 16 --no-report"


def test_explain_stops_on_a_broken_sample(cli, cohort):
    cohort.by.assign(S7=cohort.by["S7"] * 40).to_csv("c.tsv", sep="\t")
    assert "--exclude-samples S7, or --keep-suspect-samples" in cli(f"{EXPLAIN} --by c.tsv --out out", status=2)
    cli(f"{EXPLAIN} --by c.tsv --exclude-samples S7 --out out")
    assert set(distperm.open_result("out").samples) == set(cohort.by.columns) - {"S7"}


def test_pairs_from_two_matrices_get_the_exact_paired_test():
    rng, patients = np.random.default_rng(0), [f"P{number}" for number in range(9)]
    normals = pd.DataFrame(rng.normal(0, 3, (5, 9)), list("ABCDE"), patients)
    tumours = normals + rng.normal(0.5, 1, normals.shape)
    matrices = [tumours.add_suffix("-T"), normals.iloc[:, :8].add_suffix("-N")]  # The last patient has no normal.
    ids = [sample for matrix in matrices for sample in matrix]
    sheet = pd.DataFrame([sample.split("-") for sample in ids], ids, ["patient", "tissue"])
    options = {"group": "tissue", "case": "T", "strata": "patient", "statistic": "t", "quiet": True}
    genes = in_input_order(distperm.outliers(matrices, samples=sheet, **options))
    changes = [(tumours - normals).to_numpy()[:, :8]]
    expected = permutation_test(changes, np.mean, permutation_type="samples", alternative="greater", axis=1).pvalue
    np.testing.assert_allclose(genes["p_value"], expected)
    assert genes[["n_group1", "n_group0", "n_resamples"]].drop_duplicates().to_numpy().tolist() == [[8, 8, 2**8]]


def test_a_geo_series_with_no_values_points_to_its_supplementary_files(cli, cohort):
    lines = ['!Series_title\t"Reads"', "!series_matrix_table_begin", '"ID_REF"\t"GSM1"\t"GSM2"']
    Path("e.tsv").write_text("\n".join([*lines, "!series_matrix_table_end", ""]))
    assert "supplementary files" in cli(f"{EXPLAIN} --by c.tsv --out out", status=2)


def test_segments_on_hg18_are_refused_beside_genes_on_hg19(cli, cohort):
    Path("c.hg18.seg").write_text("ID\tchrom\tloc.start\tloc.end\tseg.mean\nS1\t1\t1\t900\t0.7\n")
    Path("genes.hg19.tsv").write_text("gene\tchromosome\tstart\tend\nG0\t1\t10\t20\n")
    message = cli(f"{EXPLAIN} --by c.hg18.seg --annotation genes.hg19.tsv --out out", status=2)
    assert "is on hg18 and genes.hg19.tsv on hg19" in message
