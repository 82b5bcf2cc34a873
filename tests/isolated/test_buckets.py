"""Buckets and folder markers, on a real MinIO."""

import os

import pandas as pd
import pytest

import distperm
from distperm.store.paths import StorePath
from validation import servers

pytestmark = pytest.mark.filterwarnings("ignore::ResourceWarning", "ignore::pytest.PytestUnraisableExceptionWarning")


@pytest.fixture(scope="module")
def s3(tmp_path_factory):
    servers.network_up()
    with servers.Minio(tmp_path_factory.mktemp("buckets") / "minio"):
        yield StorePath("s3://lab").fs


@pytest.mark.parametrize("out", ["s3://empty", "s3://lab/marked"])
def test_ingest_into_an_empty_bucket_or_folder(s3, cli, cohort, out):
    if out == "s3://empty":
        s3.mkdir("empty")
    else:
        s3.call_s3("put_object", Bucket="lab", Key="marked/")
    cli(f"ingest c.tsv --out {out}")
    cli(f"ingest e.tsv --out {out} --overwrite")
    assert sorted(os.listdir()) == ["c.tsv", "e.tsv", "s.tsv"]
    result = distperm.explain(out, by="c.tsv", quiet=True, no_report=True, out="out")
    pd.testing.assert_frame_equal(result.matrix("expression"), cohort.expression)


def test_overwrite_on_s3_keeps_users_files(s3, cli, cohort):
    s3.call_s3("put_object", Bucket="lab", Key="results/")
    command = "explain e.tsv --by c.tsv --no-report --overwrite --out s3://lab/results"
    cli(command)
    run = StorePath("s3://lab/results/runs") / distperm.open_result("s3://lab/results").run["run_id"]
    assert "up to date" in cli(command)
    (run / "result.zarr/mine.txt").write(b"mine")
    cli(f"{command} --seed 1")
    assert list(run.files()) == ["result.zarr/mine.txt"]
