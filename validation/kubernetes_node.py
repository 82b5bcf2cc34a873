"""A real one-node Kubernetes with the Dask operator, inside an isolated process's namespaces."""

import json
import os
import secrets
import sys
from contextlib import ExitStack, contextmanager
from pathlib import Path

import dask_kubernetes

from validation.servers import HOST_ADDRESS, daemon, output, wait_until

_SERVICES, _PODS = "10.96.0.0/24", "10.88.0.0/24"
_MACHINE_WIDE = (
    "vm/overcommit_memory vm/panic_on_oom kernel/panic kernel/panic_on_oops kernel/keys/root_maxkeys "
    "kernel/keys/root_maxbytes"
)


def kubectl(line, *more, **options):
    return output("kubectl", *line.split(), *more, **options)


def _flags(**options):
    return [f"--{name.replace('_', '-')}={value}" for name, value in options.items()]


def _write(path, content):
    path.parent.mkdir(exist_ok=True)
    path.write_text(content if isinstance(content, str) else json.dumps(content))
    return path


def _shield_the_machine(folder):
    """The kubelet writes kernel settings and fixed folders. Give it stand-ins."""
    for setting in _MACHINE_WIDE.split():
        real = Path("/proc/sys", setting)
        output("mount", "--bind", _write(folder / setting.replace("/", "-"), real.read_text()), real)
    for fixed in ("/var/lib/kubelet", "/var/lib/cni", "/var/log/containers", "/run/containerd"):
        output("mount", "--mkdir", "-t", "tmpfs", "tmpfs", fixed)
    output("mount", "--make-rshared", "/")
    output("ip", "route", "add", _SERVICES, "dev", "test0")
    Path("/proc/sys/net/ipv4/ip_forward").write_text("1")


def _start_control_plane(folder, start):
    token, key, authority = secrets.token_hex(), folder / "accounts.key", str(folder / "certs/apiserver.crt")
    output("openssl", "genrsa", "-out", key, 2048)
    config = {
        "apiVersion": "v1",
        "kind": "Config",
        "current-context": "test",
        "clusters": [
            {"name": "test", "cluster": {"server": f"https://{HOST_ADDRESS}:6443", "certificate-authority": authority}}
        ],
        "users": [{"name": "test", "user": {"token": token}}],
        "contexts": [{"name": "test", "context": {"cluster": "test", "user": "test", "namespace": "default"}}],
    }
    os.environ["KUBECONFIG"] = str(_write(folder / "kubeconfig", config))
    start("etcd", data_dir=folder / "etcd")
    start(
        "kube-apiserver",
        etcd_servers="http://127.0.0.1:2379",
        cert_dir=folder / "certs",
        bind_address=HOST_ADDRESS,
        advertise_address=HOST_ADDRESS,
        token_auth_file=_write(folder / "tokens", f"{token},admin,1,system:masters"),
        authorization_mode="RBAC",
        service_account_issuer="https://kubernetes.default.svc",
        service_account_key_file=key,
        service_account_signing_key_file=key,
        service_cluster_ip_range=_SERVICES,
        kubelet_preferred_address_types="InternalIP",
    )
    wait_until(lambda: Path(authority).exists() and kubectl("get --raw /readyz"))
    common = {"kubeconfig": folder / "kubeconfig", "secure_port": 0, "leader_elect": "false"}
    start("kube-scheduler", **common)
    start(
        "kube-controller-manager",
        **common,
        service_account_private_key_file=key,
        root_ca_file=authority,
        flex_volume_plugin_dir=folder / "flex",
    )


def _node(folder, start, images):
    addresses = {
        "type": "host-local",
        "dataDir": str(folder / "ipam"),
        "subnet": _PODS,
        "routes": [{"dst": "10.0.0.0/8"}],
    }
    _write(
        folder / "cni/pods.conflist",
        {"cniVersion": "0.4.0", "name": "pods", "plugins": [{"type": "ptp", "ipam": addresses}]},
    )
    runtime = f"""
        version = 2
        root = "{folder}/containerd"
        disabled_plugins = ["io.containerd.internal.v1.opt"]
        [plugins."io.containerd.grpc.v1.cri"]
        sandbox_image = "localhost/pause:test"
        disable_apparmor = true
        disable_cgroup = true
        netns_mounts_under_state_dir = true
        restrict_oom_score_adj = true
        cni = {{bin_dir = "/usr/lib/cni", conf_dir = "{folder}/cni"}}
    """
    start("containerd", config=_write(folder / "containerd.toml", runtime))
    wait_until(Path("/run/containerd/containerd.sock").exists)
    for image in images:
        output("ctr", "--namespace", "k8s.io", "images", "import", image)
    kubelet = {
        "apiVersion": "kubelet.config.k8s.io/v1beta1",
        "kind": "KubeletConfiguration",
        "address": HOST_ADDRESS,
        "authentication": {"anonymous": {"enabled": True}, "webhook": {"enabled": False}},
        "authorization": {"mode": "AlwaysAllow"},
        "cgroupsPerQOS": False,
        "enforceNodeAllocatable": [],
        "failSwapOn": False,
        "oomScoreAdj": 0,
        "clusterDNS": [HOST_ADDRESS],
        "clusterDomain": "cluster.local",
        "resolvConf": "",
        "podLogsDir": str(folder / "pod-logs"),
        "volumePluginDir": str(folder / "flex"),
        "evictionHard": {"memory.available": "100Mi"},
        "imageGCHighThresholdPercent": 100,
    }
    access = {"kubeconfig": folder / "kubeconfig"}
    start(
        "kubelet",
        **access,
        config=_write(folder / "kubelet.json", kubelet),
        cert_dir=folder / "pki",
        node_ip=HOST_ADDRESS,
    )
    untouched = dict.fromkeys(
        (
            "conntrack_max_per_core",
            "conntrack_tcp_timeout_established",
            "conntrack_tcp_timeout_close_wait",
            "oom_score_adj",
        ),
        0,
    )
    start("kube-proxy", **access, **untouched, proxy_mode="iptables", cluster_cidr=_PODS)
    names = (
        f"cluster.local {{\nbind {HOST_ADDRESS}\nkubernetes cluster.local {{\nkubeconfig {folder}/kubeconfig\n}}\n}}\n"
    )
    start("coredns", conf=_write(folder / "Corefile", names))
    wait_until(lambda: " Ready" in kubectl("get nodes"))


@contextmanager
def control_plane(folder):
    """Run the API server and the controllers, with Dask's resource types. Give a function that starts more."""
    with ExitStack() as stack:

        def start(program, *arguments, **options):
            stack.enter_context(daemon(folder / f"{Path(program).name}.log", program, *arguments, *_flags(**options)))

        _start_control_plane(folder, start)
        kubectl(
            "apply --server-side -f",
            Path(dask_kubernetes.__file__).parent / "operator/deployment/helm/dask-kubernetes-operator/crds",
        )
        yield start


@contextmanager
def kubernetes(folder, images):
    folder.mkdir()
    _shield_the_machine(folder)
    with ExitStack() as stack:
        start = stack.enter_context(control_plane(folder))
        _node(folder, start, images)
        start(
            sys.executable,
            "-m",
            "kopf",
            "run",
            "-m",
            "dask_kubernetes.operator.controller",
            "--all-namespaces",
            "--standalone",
        )
        try:
            yield
        finally:
            kubectl("delete cronjobs,jobs,daskclusters,pods --all --timeout=90s")
            wait_until(lambda: not output("ctr", "--namespace", "k8s.io", "tasks", "list", "--quiet").strip(), 120)
            # The kubelet leaves mounts under the folder, which could not be removed otherwise.
            stack.close()
            for line in reversed(Path("/proc/self/mounts").read_text().splitlines()):
                if line.split()[1].startswith(str(folder)):
                    output("umount", "--lazy", line.split()[1])
