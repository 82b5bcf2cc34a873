"""A cluster of pods, through the Dask operator.

dask-kubernetes' own `KubeCluster` cannot speak TLS, so the `DaskCluster` resource is written here.
"""

import os
import time
import uuid
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Any

from dask.utils import parse_bytes

from distperm.clusters.security import LOOPBACK, WORKER_ARGUMENTS, Started, environment
from distperm.errors import DistpermError, require
from distperm.options.clusters import Kubernetes

_PORT = 8786
_LABELS = {"app.kubernetes.io/name": "distperm"}
_USER = 1000
_OWN_NAMESPACE = Path("/var/run/secrets/kubernetes.io/serviceaccount/namespace")


def _pod(cluster: Kubernetes, name: str, role: str, arguments: list[str], cores: float, memory: str) -> dict[str, Any]:
    secrets = [name, cluster.secret] if cluster.secret and role == "worker" else [name]
    container = {
        "name": role,
        "image": cluster.image,
        "imagePullPolicy": cluster.image_pull_policy,
        "command": ["dask", role, *arguments],
        "env": [
            {"name": "HOME", "value": "/tmp"},
            {"name": "DASK_SCHEDULER_ADDRESS", "value": f"tls://{name}-scheduler:{_PORT}"},
        ],
        "envFrom": [{"secretRef": {"name": secret}} for secret in secrets],
        "resources": {
            "requests": {"cpu": str(cores), "memory": str(parse_bytes(memory))},
            "limits": {"memory": str(parse_bytes(memory))},
        },
        "securityContext": {
            "allowPrivilegeEscalation": False,
            "readOnlyRootFilesystem": True,
            "capabilities": {"drop": ["ALL"]},
        },
        "volumeMounts": [{"name": "tmp", "mountPath": "/tmp"}],
    }
    if role == "scheduler":
        # The operator's schema takes only names where Kubernetes also takes port numbers.
        container["ports"] = [{"name": "tcp-comm", "containerPort": _PORT, "protocol": "TCP"}]
        container["readinessProbe"] = {"tcpSocket": {"port": "tcp-comm"}, "periodSeconds": 2}
    return {
        "automountServiceAccountToken": False,
        "securityContext": {"runAsNonRoot": True, "runAsUser": _USER, "seccompProfile": {"type": "RuntimeDefault"}},
        "containers": [container],
        "volumes": [{"name": "tmp", "emptyDir": {}}],
    }


def _owned_by(kind: str, version: str, name: str, uid: str) -> dict[str, Any]:
    return {"ownerReferences": [{"apiVersion": version, "kind": kind, "name": name, "uid": uid}]}


def cluster_resource(cluster: Kubernetes, name: str) -> dict[str, Any]:
    scheduler = ["--protocol", "tls", "--port", str(_PORT), "--no-dashboard", "--dashboard-address", LOOPBACK]
    worker = ["--name", "$(DASK_WORKER_NAME)", "--nthreads", str(cluster.cores), *WORKER_ARGUMENTS]
    # If this run's own pod is killed, Kubernetes removes the cluster together with that pod.
    pod, uid = os.environ.get("DISTPERM_POD_NAME"), os.environ.get("DISTPERM_POD_UID")
    owner = _owned_by("Pod", "v1", pod, uid) if pod and uid and cluster.namespace is None else {}
    return {
        "apiVersion": "kubernetes.dask.org/v1",
        "kind": "DaskCluster",
        "metadata": {"name": name, "labels": _LABELS, **owner},
        "spec": {
            "worker": {
                "replicas": cluster.workers,
                "spec": _pod(cluster, name, "worker", worker, cluster.cores, cluster.memory),
            },
            "scheduler": {
                "spec": _pod(cluster, name, "scheduler", scheduler, 0.25, "2GiB"),
                "service": {
                    "type": "ClusterIP",
                    "selector": {"dask.org/cluster-name": name, "dask.org/component": "scheduler"},
                    "ports": [{"name": "tcp-comm", "protocol": "TCP", "port": _PORT, "targetPort": "tcp-comm"}],
                },
            },
        },
    }


def companion_resources(name: str, uid: str, variables: dict[str, str], client_namespace: str) -> list[dict[str, Any]]:
    """Give the network policy and the keys. The cluster owns both, so they go when it does."""
    metadata = {"name": name, "labels": _LABELS, **_owned_by("DaskCluster", "kubernetes.dask.org/v1", name, uid)}
    members = {"podSelector": {"matchLabels": {"dask.org/cluster-name": name}}}
    clients = {"namespaceSelector": {"matchLabels": {"kubernetes.io/metadata.name": client_namespace}}}
    ingress = [{"from": [members]}, {"from": [clients], "ports": [{"port": _PORT}]}]
    return [
        {
            "apiVersion": "networking.k8s.io/v1",
            "kind": "NetworkPolicy",
            "metadata": metadata,
            "spec": {**members, "policyTypes": ["Ingress"], "ingress": ingress},
        },
        {"apiVersion": "v1", "kind": "Secret", "metadata": metadata, "stringData": variables},
    ]


def _remove_abandoned(kr8s: Any, kind: Any, api: Any, namespace: str) -> None:
    """Delete the clusters of runs that were killed. Their pods, which own them, are kept for the sake of their logs."""
    ours = {"namespace": namespace, "label_selector": _LABELS}
    failed = {pod.metadata.uid for pod in api.get("pods", field_selector="status.phase=Failed", **ours)}
    for resource in api.get(kind, **ours) if failed else ():
        if any(owner["uid"] in failed for owner in resource.raw["metadata"].get("ownerReferences", [])):
            with suppress(kr8s.NotFoundError):  # Another run was quicker.
                resource.delete(propagation_policy="Background")


def _await_scheduler(api: Any, name: str, namespace: str, seconds: float) -> Any:
    deadline, selector = time.monotonic() + seconds, f"dask.org/cluster-name={name},dask.org/component=scheduler"
    while True:
        found = list(api.get("pods", namespace=namespace, label_selector=selector))
        statuses = [status for pod in found for status in pod.raw.get("status", {}).get("containerStatuses", [])]
        if any(status["ready"] for status in statuses):
            return found[0]
        if time.monotonic() > deadline:
            reasons = [status["state"].get("waiting", {}).get("reason", "not ready") for status in statuses]
            cause = (
                f"its pod is {reasons[0] if reasons else 'pending'}"
                if found
                else "it has no pod. Is the Dask operator running?"
            )
            raise DistpermError(f"No scheduler after {seconds:g} s: {cause}")
        time.sleep(0.5)


@contextmanager
def pods(cluster: Kubernetes, security: Any) -> Iterator[Started]:
    kr8s, name = require("kr8s", "kubernetes"), f"distperm-{uuid.uuid4().hex[:10]}"
    with ExitStack() as stack:
        try:
            api = kr8s.api()
            place = {"namespace": cluster.namespace or api.namespace, "api": api}
            kind = kr8s.objects.new_class("DaskCluster", "kubernetes.dask.org/v1", namespaced=True)
            _remove_abandoned(kr8s, kind, api, place["namespace"])
            resource = kind(cluster_resource(cluster, name), **place)
            resource.create()
            stack.callback(resource.delete, propagation_policy="Background")
            home = _OWN_NAMESPACE.read_text().strip() if _OWN_NAMESPACE.exists() else api.namespace
            for spec in companion_resources(name, resource.metadata.uid, environment(security), home):
                getattr(kr8s.objects, spec["kind"])(spec, **place).create()
            scheduler = _await_scheduler(api, name, place["namespace"], cluster.wait)
        except (kr8s.ServerError, kr8s.APITimeoutError, require("httpx", "kubernetes").HTTPError, ValueError) as error:
            raise DistpermError(
                f"Kubernetes did not take the cluster: {error}. It needs credentials, the Dask operator, and the "
                "Role in deploy/kubernetes/base."
            ) from None
        if "KUBERNETES_SERVICE_HOST" in os.environ:
            yield Started(f"tls://{name}-scheduler.{place['namespace']}:{_PORT}")
        else:
            yield Started(f"tls://127.0.0.1:{stack.enter_context(scheduler.portforward(_PORT, local_port='auto'))}")
