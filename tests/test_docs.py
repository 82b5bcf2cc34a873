"""The docs' examples work, and their tables and links are complete."""

import re
import shlex
import tarfile
from pathlib import Path

import generate
import numpy as np
import pandas as pd
import pytest
import signatures
from conftest import ROOT

import distperm
from distperm.analyses import ANALYSES
from distperm.cli.main import cli as commands
from distperm.options.clusters import KINDS, parse_cluster
from distperm.tools.config import Config, load_config

PAGES = sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")])


def blocks(page):
    return re.findall(r"```(\w+)\n(.*?)```", page.read_text(), re.DOTALL)


@pytest.fixture
def downloads(cli):
    """Stand-ins for the files that the examples name."""
    cli("simulate --genes 100 --samples 30 --out .")
    expression, copies, sheet = (
        pd.read_csv(f"{name}.tsv", sep="\t", index_col=0) for name in ("expression", "copy_number", "samples")
    )
    Path("study").mkdir()
    calls = 2 * (copies > 0.6) - 2 * (copies < -0.15)
    for name, frame in (("mrna_seq_v2_rsem", (2**expression).round(2)), ("cna", calls)):
        frame.insert(0, "Entrez_Gene_Id", np.arange(100) + 1)
        frame.rename_axis("Hugo_Symbol").to_csv(f"study/data_{name}.txt", sep="\t")
    kinds = sheet["status"].map({"tumour": "Metastasis", "normal": "Primary"})
    clinical = pd.DataFrame({"SAMPLE_TYPE": kinds, "SUBTYPE": ["LumA", "Basal"] * 15, "PURITY": np.arange(30) % 7 / 10})
    Path("study/data_clinical_sample.txt").write_text(
        "#Sample\tType\tSubtype\tPurity\n" + clinical.rename_axis("SAMPLE_ID").to_csv(sep="\t")
    )
    with tarfile.open("acc_tcga.tar.gz", "w:gz") as archive:
        archive.add("study")


@pytest.mark.parametrize("page", [page for page in PAGES if blocks(page)], ids=lambda page: page.stem)
def test_examples(page, cli, request):
    if re.search(r"acc_tcga|study/data_", page.read_text()):
        request.getfixturevalue("downloads")
    for language, text in blocks(page):
        if language == "python":
            exec(text, {})
        elif language == "yaml" and text.startswith("# cluster"):
            Path("cluster.yaml").write_text(text)
            assert set(type(parse_cluster("cluster.yaml")).model_fields) - {"wait", "dashboard"} == set(
                re.findall(r"(?m)^(\w+):", text)
            )
        elif language == "yaml":
            name = text.split()[1]
            Path(name).write_text(text)
            assert load_config(name).analyses
        else:
            for line in text.replace("\\\n", "").splitlines():
                if line.startswith("distperm "):
                    cli("", *shlex.split(line, comments=True)[1:])
    for record in Path().glob("*/run.json"):
        assert distperm.open_result(record.parent).run["format"] == 2
    if page.stem == "tutorial":  # Its text names what the reader will see.
        peak = distperm.open_result("results/cis").peaks.iloc[0]
        assert peak[["kind", "chromosome", "n_carriers", "candidate"]].tolist() == ["gain", "21", 10, "G553"]


def test_every_option_is_documented():
    options, clusters = ((ROOT / f"docs/{name}.md").read_text() for name in ("options", "clusters"))
    assert commands.commands.keys() == ANALYSES.keys() | generate.COMMANDS.keys()
    for model in (Config, *generate.COMMANDS.values(), *(analysis.options for analysis in ANALYSES.values())):
        for name, field in model.model_fields.items():
            if prefix := generate.twin_prefix(name, field):
                assert f"| `{prefix}*` |" in options
                assert f"| `{name.removeprefix(prefix)}` |" in options
            else:
                assert re.search(rf"\| `{name}` \|.*{re.escape(field.description)}", options), name
    assert all(kind in clusters.lower() for kind in KINDS.keys() - {"address"})


def test_generated_tables_are_current():
    texts = [page.read_text() for page in generate.PAGES]
    assert texts == list(map(generate.renewed, texts)), "Run `make docs`."
    assert [name for name, table in generate.tables().items() if table not in "".join(texts)] == []


def test_generated_signatures_are_current():
    for path, text in signatures.modules().items():
        assert path.read_text() == text, "Run `make docs`."


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)
def test_links(page):
    links = re.findall(r"\]\((?!https://)([^)#]+)", page.read_text())
    assert [link for link in links if not (page.parent / link).exists()] == []
