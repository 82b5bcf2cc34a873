"""Build deploy/Dockerfile, run deploy/kubernetes on a real node with the data on MinIO, and compare with threads.

python -m validation.kubernetes FOLDER     (as root; docs/kubernetes.md lists the programs that it needs)
"""

import json
import os
import shutil
import sys
import tempfile
from pathlib import Path

import pandas as pd
import yaml

import distperm
from distperm.store.paths import StorePath
from validation import servers
from validation.kubernetes_node import kubectl, kubernetes
from validation.servers import output, wait_until

ROOT = Path(__file__).parents[1]
IMAGE = "localhost/distperm:test"
ANALYSES = {
    "gains": {
        "command": "explain",
        "expression": "s3://lab/expression.tsv",
        "by": "s3://lab/copy_number.tsv",
        "preprocess": "quantile",
    },
    "activated": {
        "command": "outliers",
        "expression": "s3://lab/expression.tsv",
        "samples": "s3://lab/samples.tsv",
        "group": "status",
        "case": "tumour",
    },
}


def build_images(folder):
    """Make the base image from Debian's packages, so that no image registry is needed."""

    def buildah(*arguments):
        return output(
            "buildah", "--root", folder / "images", "--runroot", folder / "run", "--storage-driver=overlay", *arguments
        ).strip()

    system = folder / "debian"
    if not system.exists():
        output("debootstrap", "--variant=minbase", "--include=python3-venv,ca-certificates", "bookworm", system)
        shutil.copy("/etc/ssl/certs/ca-certificates.crt", system / "etc/ssl/certs")
    for name, content, place, settings in (
        (
            "base",
            system,
            "/",
            ["--env=PATH=/usr/sbin:/usr/bin:/sbin:/bin", "--env=PIP_CERT=/etc/ssl/certs/ca-certificates.crt"],
        ),
        ("pause", shutil.which("catatonit"), "/pause", ['--entrypoint=["/pause", "-P"]']),
    ):
        container = buildah("from", "scratch")
        buildah("add", container, content, place)
        buildah("config", *settings, container)
        buildah("commit", "--rm", container, f"localhost/{name}:test")
    options = "--pull-never", "--network=host", "--isolation=chroot", "--build-arg=BASE_IMAGE=localhost/base:test"
    buildah("build", *options, "--tag", IMAGE, "--file", ROOT / "deploy/Dockerfile", ROOT)
    for name in ("pause", "distperm"):
        (folder / f"{name}.tar").unlink(missing_ok=True)
        buildah("push", f"localhost/{name}:test", f"docker-archive:{folder}/{name}.tar:localhost/{name}:test")


def apply(folder, overlay, config):
    """Apply an overlay as a user would: with their own image and config."""
    manifests = shutil.copytree(ROOT / "deploy/kubernetes", folder / "manifests", dirs_exist_ok=True)
    (manifests / "base/config.yaml").write_text(yaml.safe_dump(config))
    output("kustomize", "edit", "set", "image", f"distperm={IMAGE}", cwd=manifests / "job")
    kubectl("apply -f -", input=output("kustomize", "build", manifests / overlay))


def finish(job):
    wait_until(lambda: kubectl(f"get job {job} -o jsonpath={{.status.conditions}}"), 400)
    log = kubectl(f"logs job/{job}")
    assert "Failed" not in kubectl(f"get job {job} -o jsonpath={{.status.conditions}}"), log
    return log


def assert_all_gone():
    kinds = "daskclusters,deployments,pods,secrets,services,networkpolicies"
    wait_until(lambda: not kubectl(f"get {kinds} -o name -l app.kubernetes.io/name=distperm,!job-name").strip(), 120)


def check(folder, minio):
    output(sys.executable, "-m", "distperm", "simulate", "--genes=1000", "--samples=60", "--out=s3://lab")
    kubectl(
        "create secret generic distperm-s3",
        *(f"--from-literal={name}={value}" for name, value in minio.environment.items()),
    )
    expected = {
        name: getattr(distperm, options["command"])(
            quiet=True, **{key: options[key] for key in options if key != "command"}
        ).genes
        for name, options in ANALYSES.items()
    }

    def compare(out):
        for name, genes in expected.items():
            result = distperm.open_result(f"{out}/{name}")
            assert result.run["execution"]["cluster"] == "kubernetes"
            pd.testing.assert_frame_equal(result.genes, genes, check_exact=True)
        assert_all_gone()
        print(f"{out}: the same tables as on threads, and the cluster is gone.", flush=True)

    # The node has two cores, which the job's own pod and the scheduler also ask for.
    cluster = yaml.safe_load((ROOT / "deploy/kubernetes/base/config.yaml").read_text())["cluster"] | {
        "image": IMAGE,
        "workers": 1,
        "wait": 120,
    }
    config = {"history": True, "cluster": cluster, "analyses": ANALYSES}

    apply(folder, "cronjob", config | {"out": "s3://lab/cron"})
    kubectl("create job first --from=cronjob/distperm")
    wait_until(lambda: kubectl("get pods -o name -l dask.org/component=worker"), 120)
    assert {service["spec"]["type"] for service in json.loads(kubectl("get services -o json"))["items"]} == {
        "ClusterIP"
    }
    assert minio.environment["AWS_SECRET_ACCESS_KEY"] not in finish("first")
    compare("s3://lab/cron")
    assert (StorePath("s3://lab/cron/gains") / "report.html").exists()
    kubectl("create job second --from=cronjob/distperm")
    assert finish("second").count("is up to date") == len(ANALYSES)
    print("The second firing had nothing to do.", flush=True)

    apply(folder, "job", config | {"out": "s3://lab/job"})
    wait_until(lambda: any("/done/" in path for path in StorePath("s3://lab").fs.find("lab/job")), 200)
    kubectl("delete pod --force --grace-period=0 -l job-name=distperm")
    finish("distperm")
    assert any(distperm.open_result(f"s3://lab/job/{name}").run["execution"]["tasks"]["resumed"] for name in ANALYSES)
    compare("s3://lab/job")

    (folder / "outside.yaml").write_text(yaml.safe_dump(config | {"out": "s3://lab/outside"}))
    output(sys.executable, "-m", "distperm", "run", folder / "outside.yaml", "--quiet")
    compare("s3://lab/outside")


if __name__ == "__main__":
    images = Path(sys.argv[1]).absolute()
    if not servers.is_isolated():
        images.mkdir(exist_ok=True)
        build_images(images)
        os.execvp(servers.ISOLATE[0], [*servers.ISOLATE, sys.executable, "-m", "validation.kubernetes", str(images)])
    servers.network_up()
    work = Path(tempfile.mkdtemp(dir=images))
    with (
        servers.Minio(work / "minio", servers.HOST_ADDRESS) as s3,
        kubernetes(work / "node", sorted(images.glob("*.tar"))),
    ):
        check(work, s3)
    shutil.rmtree(work)
