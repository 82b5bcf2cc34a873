"""Check how deploy/kubernetes meets failures, on a real API server and Job controller with no node.

python -m validation.kubernetes_failures     (as root; docs/kubernetes.md lists the programs that it needs)

No pod runs: this script reports each pod's end, as a kubelet would.
"""

import json
import os
import sys
import tempfile
from pathlib import Path
from unittest.mock import patch

import pytest

from distperm.clusters import kubernetes
from distperm.clusters.security import throwaway_keys
from distperm.errors import DistpermError
from distperm.options.clusters import parse_cluster
from validation import servers
from validation.kubernetes_node import control_plane, kubectl
from validation.servers import output, wait_until

MANIFESTS = Path(__file__).parents[1] / "deploy/kubernetes"


def listed(query):
    return json.loads(kubectl(f"get {query} -o json"))["items"]


def next_pod(job):
    return wait_until(lambda: listed(f"pods -l job-name={job} --field-selector=status.phase=Pending"))[0]["metadata"]


def end(pod, code, *conditions):
    container = {"name": "distperm", "state": {"terminated": {"exitCode": code}}}
    status = {
        "phase": "Failed",
        "containerStatuses": [container],
        "conditions": [{"type": name, "status": "True"} for name in conditions],
    }
    kubectl(f"patch pod {pod['name']} --subresource=status --type=merge -p", json.dumps({"status": status}))


def field(job, path):
    return kubectl(f"get job {job} -o jsonpath={{{path}}}")


def failure(job):
    return wait_until(lambda: field(job, '.status.conditions[?(@.type=="Failed")].reason'))


def check_evictions():
    kubectl("create job evicted --from=cronjob/distperm")
    end(next_pod("evicted"), 1, "DisruptionTarget")
    replacement = next_pod("evicted")
    assert not field("evicted", ".status.failed")
    end(replacement, 2)
    assert (failure("evicted"), field("evicted", ".status.failed")) == ("PodFailurePolicy", "1")
    print("An eviction is not counted, and bad input is not retried.", flush=True)


def check_deadline():
    kubectl("create job stuck --from=cronjob/distperm")
    next_pod("stuck")
    assert field("stuck", ".spec.activeDeadlineSeconds")
    kubectl("patch job stuck -p", json.dumps({"spec": {"activeDeadlineSeconds": 1}}))
    assert failure("stuck") == "DeadlineExceeded"
    print("A job whose pod never starts ends at its deadline.", flush=True)


def check_abandoned_clusters(folder):
    cluster, owners = parse_cluster({"kind": "kubernetes", "image": "distperm", "wait": 0.1}), {}
    for job in ("killed", "living"):
        kubectl(f"create job {job} --from=cronjob/distperm")
        pod = owners[job] = next_pod(job)
        with patch.dict(os.environ, DISTPERM_POD_NAME=pod["name"], DISTPERM_POD_UID=pod["uid"]):
            kubectl("create -f -", input=json.dumps(kubernetes.cluster_resource(cluster, job)))
    end(owners["killed"], 137)

    # The next run has only the rights of the Role. It gets as far as it can without the operator.
    config = json.loads(Path(os.environ["KUBECONFIG"]).read_text())
    config["users"][0]["user"]["token"] = kubectl("create token distperm").strip()
    (folder / "role").write_text(json.dumps(config))
    with (
        patch.dict(os.environ, KUBECONFIG=str(folder / "role")),
        pytest.raises(DistpermError, match="Is the Dask operator running"),
        kubernetes.pods(cluster, throwaway_keys()),
    ):
        pass
    assert [each["metadata"]["name"] for each in listed("daskclusters")] == ["living"]
    assert listed("pods -l job-name=killed --field-selector=status.phase=Failed")
    print("The next run removes a killed run's cluster, and leaves its pod and a living run's cluster.", flush=True)


if __name__ == "__main__":
    if not servers.is_isolated():
        os.execvp(servers.ISOLATE[0], [*servers.ISOLATE, sys.executable, "-m", "validation.kubernetes_failures"])
    servers.network_up()
    with tempfile.TemporaryDirectory() as name, control_plane(Path(name)):
        kubectl("apply -f -", input=output("kustomize", "build", MANIFESTS / "cronjob"))
        check_evictions()
        check_deadline()
        check_abandoned_clusters(Path(name))
