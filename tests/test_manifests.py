"""The Kubernetes manifests, against the API's schemas and the operator's."""

import importlib.util
from pathlib import Path

import jsonschema
import kubernetes_validate
import pytest
import yaml
from conftest import ROOT, need

from distperm.clusters.kubernetes import cluster_resource, companion_resources
from distperm.options.clusters import parse_cluster
from distperm.tools.config import load_config
from validation.servers import output

# kubernetes-validate uses parts of jsonschema that are on their way out.
pytestmark = pytest.mark.filterwarnings("ignore::DeprecationWarning")


def assert_confined(pod):
    assert pod["securityContext"]["runAsNonRoot"]
    assert not any(container["securityContext"]["allowPrivilegeEscalation"] for container in pod["containers"])


def build(overlay):
    need("kustomize")
    manifests = yaml.safe_load_all(output("kustomize", "build", ROOT / "deploy/kubernetes" / overlay))
    return {each["kind"]: each for each in manifests}


@pytest.mark.parametrize(("overlay", "kind"), [("job", "Job"), ("cronjob", "CronJob")])
def test_overlays(overlay, kind):
    built = build(overlay)
    assert set(built) == {kind, "ConfigMap", "NetworkPolicy", "Role", "RoleBinding", "ServiceAccount"}
    for manifest in built.values():
        kubernetes_validate.validate(manifest, "1.34", strict=True)
    pod = built[kind]["spec"].get("jobTemplate", built[kind])["spec"]["template"]["spec"]
    assert_confined(pod)
    assert pod["volumes"][0]["configMap"]["name"] == built["ConfigMap"]["metadata"]["name"]


def test_the_schedule_outlasts_evictions_failures_and_stuck_pods():
    schedule, day = build("cronjob")["CronJob"]["spec"], 24 * 3600
    job = schedule["jobTemplate"]["spec"]
    # The first rule that matches decides.
    assert job["podFailurePolicy"]["rules"][0] == {
        "action": "Ignore",
        "onPodConditions": [{"type": "DisruptionTarget", "status": "True"}],
    }
    assert min(job["ttlSecondsAfterFinished"] / day, schedule["failedJobsHistoryLimit"]) >= 7
    assert schedule["schedule"].endswith(" * * *")
    assert job["activeDeadlineSeconds"] < day


def test_only_the_schedulers_port_is_open_to_the_clients_namespace():
    policy, _ = companion_resources("distperm-1", "uid", {}, "notebooks")
    members, clients = policy["spec"]["ingress"]
    assert members == {"from": [{"podSelector": policy["spec"]["podSelector"]}]}
    assert clients == {
        "from": [{"namespaceSelector": {"matchLabels": {"kubernetes.io/metadata.name": "notebooks"}}}],
        "ports": [{"port": 8786}],
    }


def test_the_cluster_that_a_run_creates():
    cluster = parse_cluster(load_config(str(ROOT / "deploy/kubernetes/base/config.yaml")).shared.cluster)
    resource = cluster_resource(cluster, "distperm-1")
    package = Path(importlib.util.find_spec("dask_kubernetes").origin).parent
    definition = yaml.load(next(package.rglob("crds/daskcluster.yaml")).read_text(), yaml.CSafeLoader)
    jsonschema.validate(resource, definition["spec"]["versions"][0]["schema"]["openAPIV3Schema"])
    assert resource["spec"]["scheduler"]["service"]["type"] == "ClusterIP"
    for role in ("worker", "scheduler"):
        assert_confined(resource["spec"][role]["spec"])
    for manifest in companion_resources("distperm-1", "uid", {"KEY": "secret"}, "notebooks"):
        kubernetes_validate.validate(manifest, "1.34", strict=True)
