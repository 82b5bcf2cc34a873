"""`distperm study` on downloads as they come, and the index over a config's results."""

import io
import re
import shutil
import tarfile
from pathlib import Path
from urllib.parse import unquote

import numpy as np
import pandas as pd
import pytest
import yaml
from conftest import assert_same

import distperm
from distperm.store.matrices import Matrix
from distperm.store.paths import StorePath
from distperm.tools.config import load_config
from distperm.tools.study.profiles import Profile, read_download, read_meta
from distperm.tools.study.scale import judge_scale

GENES, TUMOURS = [f"G{row}" for row in range(60)], [f"TCGA-AA-{column:04d}-01" for column in range(24)]
RSEM, Z_SCORES = "data_mrna_seq_v2_rsem.txt", "data_mrna_seq_v2_rsem_zscores_ref_all_samples.txt"
POINTER = "version https://git-lfs.github.com/spec/v1\noid sha256:0\nsize 1\n"


def add(name, content, kind, datatype="CONTINUOUS", **more):
    """Write a data file of the folder `study`, and its meta file."""
    path = Path("study", name)
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(content if isinstance(content, str) else content.round(4).to_csv(sep="\t"))
    meta = {"genetic_alteration_type": kind, "datatype": datatype, "data_filename": path.name, **more}
    path.with_name(f"meta{path.stem[4:]}.txt").write_text("".join(f"{key}: {text}\n" for key, text in meta.items()))


def matrix(values, samples=TUMOURS):
    return pd.DataFrame(values, pd.Index(GENES, name="Hugo_Symbol"), samples)


def clinical(**columns):
    table = pd.DataFrame({"PATIENT_ID": [sample[:12] for sample in TUMOURS], "SAMPLE_ID": TUMOURS} | columns)
    add("data_clinical_sample.txt", "#Id\n#Id\n" + table.to_csv(sep="\t", index=False), "CLINICAL", "SAMPLE_ATTRIBUTES")


@pytest.fixture
def copies(cli):
    """A study whose first ten genes follow their copy number."""
    rng = np.random.default_rng(0)
    copies = matrix(rng.normal(0, 0.5, (60, 24)))
    logs = 9 + rng.normal(0, 0.4, copies.shape) + 3 * copies * (np.arange(60) < 10)[:, None]
    add(RSEM, 2**logs, "MRNA_EXPRESSION")
    add(Z_SCORES, ((logs.T - logs.mean(axis=1)) / logs.std(axis=1)).T, "MRNA_EXPRESSION", "Z-SCORE")
    add("data_log2_cna.txt", copies, "COPY_NUMBER_ALTERATION", "LOG2-VALUE")
    add("data_cna.txt", copies.round().astype(int), "COPY_NUMBER_ALTERATION", "DISCRETE")
    clinical()
    Path("study/meta_study.txt").write_text("type_of_cancer: acc\nname: Tumours <b>&</b> more: 2020\n")
    return copies


def planned(cli, more=""):
    """Give the config of a dry run, with each file by its name."""
    text = cli(f"study study --out out --dry-run {more}").partition("== study.yaml ==")[2]
    assert not Path("out").exists()
    return yaml.safe_load(text.replace(f"{Path.cwd()}/study/", ""))


def times(folder):
    return {path: path.stat().st_mtime_ns for path in Path(folder).rglob("*") if path.is_file()}


def test_a_study_is_its_config_and_is_done_once(cli, copies):
    said = cli("study study --out out")
    assert said.endswith("Open out/index.html.\n")
    assert "Skipped trans: It needs gene positions" in said
    assert "Skipped outliers: It needs 40 tumours or 10 normals, and the study has 24 and 0" in said
    found = distperm.open_result("out/cis")
    alone = distperm.cis(f"study/{RSEM}", copy_number="study/data_log2_cna.txt", preprocess="log2p1", quiet=True)
    assert_same(found, alone)
    assert set(found.genes["gene"][:10]) == set(GENES[:10])

    page = Path("out/index.html").read_text()
    assert "Tumours &lt;b&gt;&amp;&lt;/b&gt; more: 2020" in page
    assert all(text in page for text in ("It needs gene positions", 'href="cis/report.html#gene/G', "<img"))
    assert not any(text in page for text in ("<script", "<b>", str(Path.cwd()), "A part of this summary failed"))
    assert all(Path("out", unquote(link)).exists() for link in re.findall(r'<a href="([^"#]+)', page))

    before = times("out")
    for command in ("study study --out out", "run out/study.yaml"):
        assert cli(command).count("is up to date") == 2
    assert list(distperm.study(Path("study"), out="out", quiet=True)) == ["cis", "subtypes"]
    assert times("out") == before
    Path("out/index.html").unlink()
    cli("run out/study.yaml")
    assert Path("out/index.html").read_text() == page


def test_other_options_need_overwrite_and_an_edited_config_stays(cli, copies):
    cli("study study --out out --no-report")
    config = Path("out/study.yaml")
    written = config.read_text()
    with pytest.raises(distperm.InputError, match="Add --overwrite"):
        distperm.study("study", out="out", seed=1, no_report=True, quiet=True, workers=1)
    assert config.read_text() == written
    assert distperm.study("study", out="out", seed=1, overwrite=True, no_report=True)["cis"].run["options"]["seed"] == 1
    config.write_text(edited := config.read_text().replace("seed: 1", "seed: 2"))
    assert distperm.study("study", out="out", seed=1, overwrite=True, no_report=True)["cis"].run["options"]["seed"] == 2
    with pytest.raises(distperm.InputError, match="was edited, so it is not replaced"):
        distperm.study("study", out="out", seed=3, overwrite=True)
    assert config.read_text() == edited


def test_a_simulated_cohort_gets_every_analysis(cli):
    cli("simulate --genes 500 --samples 66 --out data")
    options = {"annotation": "data/genes.tsv", "sets": Path("data/gene_sets.gmt"), "no_report": True, "quiet": True}
    results = distperm.study("data", out="data/out", **options)
    assert {"cis", "trans", "outliers", "outliers-vs-normals", "subtypes", "enrich-subtype-C1"} <= results.keys()
    assert results["cis"].run["options"]["copy_number"].endswith("segments.seg")
    truth = pd.read_csv("data/samples.tsv", sep="\t", index_col=0)
    assert sorted(results["subtypes"].samples["sample"]) == list(truth.index[truth["status"] == "tumour"])
    genes = pd.read_csv("data/genes.tsv", sep="\t", index_col=0)
    assert genes.loc[results["cis"].ranked("methylation")["gene"][:10], "silenced"].all()
    shutil.move("data/out", "moved")
    assert cli("run moved/study.yaml --no-report").count("is up to date") == len(results)


def test_an_archive_is_unpacked_once_and_only_within_out(cli, copies):
    with tarfile.open("study.tar.gz", "w:gz") as archive:
        archive.add("study")
        archive.addfile(tarfile.TarInfo("../../stray.txt"), io.BytesIO())
    cli("study study.tar.gz --out out --no-report")
    assert load_config("out/study.yaml").analyses["cis"].expression == [f"{Path.cwd()}/out/download/study/{RSEM}"]
    assert not list(Path().rglob("stray.txt"))
    before = times("out")
    cli("study study.tar.gz --out out --no-report")
    assert times("out") == before
    Path("cut.tar.gz").write_bytes(Path("study.tar.gz").read_bytes()[:5000])
    assert "cut.tar.gz is" in cli("study cut.tar.gz --out other", status=2)
    assert not Path("other").exists()


def test_a_file_that_cannot_be_used_gives_way_to_the_next(cli, copies):
    Path("study", RSEM).write_text(POINTER)
    Path("study/data_log2_cna.txt").unlink()
    add("data_mirna.txt", 2**copies, "MRNA_EXPRESSION", stable_id="mirna")
    add("data_methylation_hm27.txt", copies.add_prefix("other"), "METHYLATION")
    config = planned(cli)
    assert (config["defaults"]["expression"], config["defaults"].get("preprocess")) == (Z_SCORES, None)
    assert config["analyses"]["cis"] == {"command": "cis", "copy_number": "data_cna.txt"}
    for words in ("Git LFS pointer", "only usable expression is z-scores", "download lacks it", "It has 0 of the 24"):
        assert words in " ".join(config["cautions"])
    Path("study", Z_SCORES).unlink()
    assert "no usable mRNA expression" in cli("study study --out out", status=2)
    assert not Path("out").exists()


def test_an_analysis_that_refuses_the_data_is_skipped(cli, copies):
    Path("genes.tsv").write_text("gene\tchromosome\tstart\n" + "".join(f"G{n}\t1\t{n + 1}000\n" for n in range(60)))
    assert "Skipped trans" in cli("study study --out out --annotation genes.tsv --no-report")
    batch = load_config("out/study.yaml")
    assert list(batch.analyses) == ["cis", "subtypes"]
    assert "another chromosome" in batch.shared.skipped["trans"]
    Path("mouse.tsv").write_text("gene\tchromosome\tstart\nTrp53\t11\t1000\n")
    assert "the study's kind of id" in cli("study study --out other --annotation mouse.tsv", status=2)
    assert not Path("other").exists()


def test_segments_go_first_if_they_fit_the_annotation(cli, copies):
    rows = "".join(f"{sample}\t{n}\t1\t9000000\t{copies[sample].iloc[n]}\n" for sample in TUMOURS for n in (1, 2))
    header = "ID\tchrom\tloc.start\tloc.end\tseg.mean\n"
    add("data_cna.seg", header + rows, "COPY_NUMBER_ALTERATION", "SEG", reference_genome_id="hg19")
    Path("study/meta_cna.txt").rename("study/meta_seg.txt")
    for build, wanted in (("hg19", "data_cna.seg"), ("hg38", "data_log2_cna.txt")):
        loci = "".join(f"G{n}\t{n % 2 + 1}\t{n + 1}000\n" for n in range(60))
        Path(f"{build}.tsv").write_text(f"gene\tchromosome\tstart\n{loci}")
        assert planned(cli, f"--annotation {build}.tsv")["analyses"]["trans"]["copy_number"] == wanted
    for name in ("cna", "log2_cna"):
        Path(f"study/data_{name}.txt").unlink()
    assert "--annotation" in planned(cli)["skipped"]["cis"]


def test_normals_repeats_and_broken_arrays_are_left_out(cli, copies):
    patients = ["P0", "P0", *(f"P{n}" for n in range(2, 24))]
    kinds = ["Metastasis", "Primary", "Solid Tissue Normal", *["Primary"] * 21]
    clinical(PATIENT_ID=patients, SAMPLE_TYPE=kinds, SUBTYPE=["Normal", "LumA"] * 12, CANCER_TYPE=["a", "b"] * 12)
    add("data_log2_cna.txt", copies.assign(**{TUMOURS[5]: 50 * copies[TUMOURS[5]]}), "COPY_NUMBER_ALTERATION")
    normals = matrix(2 ** (9 + copies.to_numpy()[:, :9]), [sample[:13] + "11" for sample in TUMOURS[:9]])
    add("normals/data_mrna_seq_v2_rsem_normal_samples.txt", normals, "MRNA_EXPRESSION")
    config = planned(cli)
    assert (config["defaults"]["expression"], config["defaults"]["strata"]) == (RSEM, "CANCER_TYPE")
    assert config["defaults"]["exclude_samples"] == [TUMOURS[0], TUMOURS[2]]
    assert config["analyses"]["cis"]["exclude_samples"] == [TUMOURS[0], TUMOURS[2], TUMOURS[5]]
    assert config["analyses"]["subtypes"]["show_columns"] == ["SUBTYPE"]
    counts = distperm.study("study", out="out", no_report=True, quiet=True)["outliers"].genes
    assert set(zip(counts["n_group1"], counts["n_group0"], strict=True)) == {(22, 10)}


def test_methylation_by_probe_goes_before_selected_probes(cli, copies):
    betas = 1 / (1 + np.exp(copies))
    add("data_methylation_hm27.txt", betas, "METHYLATION", profile_description="The probe most anti-correlated.")
    assert "p-values of methylation" in planned(cli)["cautions"][0]
    probes = pd.concat([betas, betas]).rename_axis("NAME").reset_index()
    probes.insert(1, "DESCRIPTION", "TSS200")
    probes.index = pd.Index([f"cg{n:08d}" for n in range(120)], name="ENTITY_STABLE_ID")
    add("data_methylation_hm450.txt", probes, "GENERIC_ASSAY", "LIMIT-VALUE", generic_assay_type="METHYLATION")
    for name in ("cna", "log2_cna"):
        Path(f"study/data_{name}.txt").unlink()
    result = distperm.study("study", out="out", no_report=True, quiet=True)["cis"]
    assert result.run["averaged"] == ["methylation"]
    assert set(result.genes["gene"][:10]) == set(GENES[:10])


LOGS = np.random.default_rng(1).normal(0, 1, (200, 40)) + np.linspace(1, 12, 200)[:, None]


@pytest.mark.parametrize(
    ("values", "name", "steps"),
    [
        (LOGS, "mRNA expression", []),
        (LOGS - 6, "mRNA expression (microarray)", []),
        (2**LOGS, "RSEM", ["log2p1"]),
        (2**LOGS, "z-scores", ["log2p1"]),
        (2**LOGS, "log2 RSEM", ["log2p1"]),
        (2**LOGS - 0.9, "RSEM, batch normalized", ["floor:0", "log2p1"]),
        (np.round(2**LOGS), "mRNA expression", ["cpm", "log2p1"]),
        (np.round(2**LOGS), "TPM", ["log2p1"]),
        (2 ** (LOGS - LOGS.mean(axis=1, keepdims=True)), "Ratios", ["log2"]),
    ],
)
def test_the_logarithm(values, name, steps):
    genes = pd.DataFrame({"gene": range(len(values))})
    scale = judge_scale(Matrix("", values, genes, []), Profile("expression", "data.txt", {"profilename": name}, None))
    assert (scale.steps, scale.are_z_scores) == (steps, False)


def test_z_scores_are_known_by_their_values_too(cli, copies):
    add("data_mrna_seq_tpm.txt", Path("study", Z_SCORES).read_text(), "MRNA_EXPRESSION")
    assert planned(cli)["defaults"]["expression"] == RSEM


def test_meta_files_as_people_write_them(tmp_path):
    text = '\ufeff# A note: no key\r\n\r\nData_Filename:"a b.txt" \r\nname : Caf\xe9: 2020\t\r\n'
    (tmp_path / "meta.txt").write_bytes(text.encode())
    assert read_meta(StorePath.of(tmp_path / "meta.txt")) == {"datafilename": "a b.txt", "name": "Café: 2020"}


def test_files_are_found_under_old_names_and_with_no_meta_file(cli):
    add("inner/data_mrna_seq_rpkm.txt", "", "MRNA_EXPRESSION", data_filename="data_RNA_Seq_expression_median.txt")
    add("inner/data_cna.txt", "", "COPY_NUMBER_ALTERATION", data_filename="data_CNA.txt")
    add("inner/data_armlevel_cna.txt", "", "GENERIC_ASSAY")
    add("inner/archived_files/data_log2_cna.txt", "", "COPY_NUMBER_ALTERATION")
    for name in ("data_mutations_extended.txt.gz", "data_mutations_uncalled.txt", "data_bcr_clinical_data_patient.txt"):
        Path("study/inner", name).touch()
    Path("study/inner/sample_meta.xlsx").write_bytes(bytes(9))
    folder = StorePath.of("study")
    assert {(each.kind, each.name) for each in read_download(folder, list(folder.files())).profiles if each.place} == {
        ("expression", "data_mrna_seq_rpkm.txt"),
        ("copy_number", "data_cna.txt"),
        ("mutations", "data_mutations_extended.txt.gz"),
        ("patients", "data_bcr_clinical_data_patient.txt"),
    }
    shutil.copytree("study/inner", "study/second")
    assert "several studies: 'inner', 'second'" in cli("study study --out out", status=2)
    Path("empty").mkdir()
    assert "holds no cBioPortal study" in cli("study empty --out out", status=2)


def test_the_index_tells_of_a_failure_and_spares_a_page_of_the_users(cli, cohort, capsys):
    Path("run.yaml").write_text(
        f"out: out\ndefaults: {{command: explain, expression: e.tsv}}\n"
        f"analyses: {{a b: {{by: c.tsv}}, lost: {{by: {Path.cwd()}/secret folder/gone.tsv}}}}"
    )
    with pytest.raises(distperm.InputError):
        distperm.run("run.yaml", quiet=True)
    page = Path("out/index.html").read_text()
    assert 'href="a%20b/report.html"' in page
    assert "gone.tsv does not exist" in page
    assert "secret" not in page
    Path("out/index.html").write_text("mine")
    with pytest.raises(distperm.InputError):
        distperm.run("run.yaml", quiet=True)
    assert "index.html was not written" in capsys.readouterr().err
    assert Path("out/index.html").read_text() == "mine"


def test_only_segments_are_parsed_again_for_another_annotation(cli, cohort):
    Path("c.seg").write_text(
        "ID\tchrom\tloc.start\tloc.end\tseg.mean\n" + "".join(f"S{n}\t1\t1\t9000\t{n / 40 - 0.5}\n" for n in range(40))
    )
    for name, step in (("a", 10), ("b", 20)):
        loci = "".join(f"G{n}\t1\t{step * n + 1}\n" for n in range(60))
        Path(f"{name}.tsv").write_text(f"gene\tchromosome\tstart\n{loci}")
    Path("run.yaml").write_text(
        "out: out\nhistory: true\nno_report: true\ndefaults: {command: explain, expression: e.tsv, by: c.seg}\n"
        "analyses: {a: {annotation: a.tsv}, b: {annotation: b.tsv}}"
    )
    first, second = (result.run["ingested"] for result in distperm.run("run.yaml", quiet=True).values())
    assert [ours == theirs for ours, theirs in zip(first, second, strict=True)] == [True, False]


def test_an_analysis_comes_after_one_whose_folder_it_names(cli):
    Path("run.yaml").write_text(
        "out: out\ndefaults: {command: cis, by: c.tsv}\n"
        "analyses: {late: {expression: ./out/early/e.tsv}, early: {expression: out/early/own.tsv}}"
    )
    batch = load_config("run.yaml")
    assert (list(batch.analyses), batch.needs) == (["early", "late"], {"late": ["early"], "early": []})
