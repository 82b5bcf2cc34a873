"""Ingest, against pandas and across formats."""

import gzip

import anndata
import numpy as np
import pandas as pd
from scipy import sparse

from benchmarks.harness import SEED, distperm_process, folder, labelled, seconds, write_tsv
from distperm.narration import Narrator
from distperm.tools.ingest import ingest
from distperm.tools.options import IngestOptions


def _ingest(path, repeats=3, **options):
    options = IngestOptions.check({"file": path, "out": f"{path}.zarr", "overwrite": True, **options})
    return seconds(ingest, options, Narrator(None), repeats=repeats)


def _repeated(path, block, times):
    header, body = write_tsv(path, block).read_bytes().split(b"\n", 1)
    with open(path, "wb") as file:
        file.writelines([header + b"\n", *[body] * times])
    return path


def against_pandas():
    """TSV to Zarr against pandas.read_csv alone, and the command's peak memory"""
    rng, table = np.random.default_rng(SEED), {}
    with folder() as here:
        for genes, samples in ((20_000, 1_000), (2_000, 20_000), (200_000, 1_000)):
            path = _repeated(here / "m.tsv", rng.normal(8, 1, (100, samples)), genes // 100)
            row = {"peak MB": distperm_process("ingest", path, "--out", here / "m.zarr", "--overwrite")[1]}
            if genes < 100_000:
                ours, theirs = _ingest(path), seconds(pd.read_csv, path, sep="\t", index_col=0, repeats=2)
                row |= {"ingest, s": ours, "pandas, s": theirs, "ratio": theirs / ours}
            table[f"{genes:,} x {samples:,}"] = row
    return table


def readers():
    """ns per value to ingest 5,000 genes x 400 samples"""
    frame = labelled(np.random.default_rng(SEED).lognormal(size=(5000, 400)).round(3))
    text, long = frame.to_csv(sep="\t"), frame.stack().rename_axis(["gene", "sample"]).rename("value")
    starts = np.arange(200) * 25_000
    segments = pd.concat(
        pd.DataFrame({"ID": name, "chrom": 1, "start": starts, "end": starts + 24_999, "seg.mean": 0.1})
        for name in frame
    )
    writers = {
        "plain.tsv": lambda path: path.write_text(text),
        "missing.tsv": lambda path: frame.mask(frame < 0.2).to_csv(path, sep="\t", na_rep="NA"),
        "r.csv": lambda path: frame.to_csv(path, quoting=2),
        "decimal-commas.csv": lambda path: frame.to_csv(path, sep=";", decimal=","),
        "trailing-separator.tsv": lambda path: path.write_text(text.replace("\n", "\t\n")),
        "gzip.tsv.gz": lambda path: path.write_bytes(gzip.compress(text.encode(), 1)),
        "cptac.gct": lambda path: path.write_text(f"#1.3\n5000\t400\t0\t0\n{text}"),
        "depmap.csv": lambda path: frame.rename(lambda gene: f"{gene} (1)").T.to_csv(path),
        "long.tsv": lambda path: long.to_csv(path, sep="\t"),
        "segments.seg": lambda path: segments.to_csv(path, sep="\t", index=False),
        "table.parquet": frame.to_parquet,
        "dense.h5ad": anndata.AnnData(frame.T).write_h5ad,
        "sparse.h5ad": anndata.AnnData(sparse.csr_matrix(frame.T.clip(lower=1) - 1)).write_h5ad,
        "tenth.xlsx": frame[:500].to_excel,
    }
    loci = pd.DataFrame({"chromosome": 1, "start": np.arange(5000) * 1000}, frame.index)
    with folder() as here:
        for name, write in writers.items():
            write(here / name)
        times = {name: _ingest(here / name, 2, annotation=loci if "seg" in name else None) for name in writers}
    return {
        name: {"ns": f"{time / frame.size * (1e10 if 'tenth' in name else 1e9):.0f}"} for name, time in times.items()
    }
