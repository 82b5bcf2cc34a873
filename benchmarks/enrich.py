"""`enrich` on TCGA's ACC, against gseapy's phenotype permutation. GSEAPY_PYTHON names a Python that has gseapy."""

import gzip
import os
import resource
import subprocess
import sys
import time

import pandas as pd

import distperm
from benchmarks.harness import folder
from validation.public import public_data

_OUR_SHUFFLES, _THEIR_SHUFFLES = 10_000, 1_000
_GSEAPY = f"""
import time, gseapy, pandas
values, classes = pandas.read_csv("values.tsv", sep="\\t", index_col=0), open("classes").read().split()
start = time.process_time()
gseapy.gsea(values, "sets.gmt", classes, permutation_type="phenotype", permutation_num={_THEIR_SHUFFLES}, threads=1)
print(time.process_time() - start)
"""


def _gseapy_seconds(source, sets):
    python = os.environ.get("GSEAPY_PYTHON", sys.executable)
    if subprocess.run([python, "-c", "import gseapy"], capture_output=True).returncode:
        print("Skipped the comparison with gseapy: install it, or set GSEAPY_PYTHON to a Python that has it.")
        return float("nan")
    with folder() as here:
        source.matrix("expression", source.ranked()["row"]).to_csv(here / "values.tsv", sep="\t")
        (here / "classes").write_text(" ".join(f"group{label}" for label in source.array("labels")[0]))
        (here / "sets.gmt").write_bytes(gzip.decompress(sets.read_bytes()))
        return float(subprocess.run([python, "-c", _GSEAPY], cwd=here, capture_output=True, check=True).stdout)


def _ours(source, sets):
    def call():
        start = time.process_time()
        distperm.enrich(source, sets=sets, permutations=_OUR_SHUFFLES, workers=1, quiet=True)
        return time.process_time() - start

    def children():
        return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])

    in_python, before = min(call(), call()), children()
    with folder() as here:
        command = ["enrich", source.path, "--sets", sets, "--out", here, "--workers", "1", "--quiet"]
        subprocess.run([sys.executable, "-m", "distperm", *command], check=True)
    return {"in Python": in_python, "command, with report": children() - before}


def against_gseapy(data):
    """CPU seconds on one thread: 10,000 shuffles with sampling on, and gseapy's 1,000"""
    acc, rows = data / "tcga_acc", {}
    with folder() as here:
        quick = {"expression": acc / "expression.tsv.gz", "method": "fixed", "permutations": 16, "quiet": True}
        subtype = {"samples": acc / "clinical.tsv", "by_column": "subtype", "label": "equals:C1A"}
        labels = distperm.explain(**subtype, out=here / "labels", no_report=True, **quick)
        dosage = distperm.cis(copy_number=acc / "copy_number.tsv.gz", out=here / "cis", no_report=True, **quick)
        for name in ("hallmark", "reactome"):
            sets = data / f"gene_sets/{name}.gmt.gz"
            rows[f"{name}, labels"], rows[f"{name}, cis"] = _ours(labels, sets), _ours(dosage, sets)
        row, theirs = rows["hallmark, labels"], _gseapy_seconds(labels, data / "gene_sets/hallmark.gmt.gz")
    row |= {"gseapy": theirs, "ratio per shuffle": theirs / _THEIR_SHUFFLES / (row["in Python"] / _OUR_SHUFFLES)}
    return rows


if __name__ == "__main__":
    if data := public_data("the benchmark of enrich"):
        print(pd.DataFrame(against_gseapy(data)).T.to_string(float_format="{:.3g}".format, na_rep=""))
