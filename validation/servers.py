"""Real SLURM and MinIO servers on this machine, for a process that has a network namespace to itself."""

import http.client
import os
import secrets
import socket
import subprocess
import time
from contextlib import ExitStack, closing, contextmanager, suppress
from functools import cache

ISOLATE = ["unshare", "--net", "--mount", "env", "DISTPERM_ISOLATED=1"]
"""Runs a command where no port is reachable from outside, nothing outside is reachable, and mounts are private."""
HOST_ADDRESS = "10.77.0.1"


def is_isolated():
    return "DISTPERM_ISOLATED" in os.environ


def output(*command, **options):
    done = subprocess.run(list(map(str, command)), capture_output=True, text=True, **options)
    if done.returncode:
        raise RuntimeError(f"{command[:3]} gave {done.returncode}: {done.stdout[-2000:]}{done.stderr[-4000:]}")
    return done.stdout


def wait_until(condition, seconds=60):
    deadline = time.monotonic() + seconds
    while time.monotonic() < deadline:
        with suppress(OSError, RuntimeError):
            if found := condition():
                return found
        time.sleep(0.05)
    raise TimeoutError(f"still waiting after {seconds} s")


@cache
def network_up():
    """SLURM's resolver wants one address besides the loopback."""
    if not is_isolated():
        raise RuntimeError("These servers have no authentication to speak of. Start them only under ISOLATE.")
    for line in (
        "link set lo up",
        "link add test0 type bridge",
        f"addr add {HOST_ADDRESS}/24 dev test0",
        "link set test0 up",
    ):
        output("ip", *line.split())


@contextmanager
def daemon(log, *command, **options):
    with open(log, "ab") as file:
        process = subprocess.Popen(
            list(map(str, command)), stdin=subprocess.DEVNULL, stdout=file, stderr=file, **options
        )
    try:
        yield process
    finally:
        process.terminate()
        with suppress(subprocess.TimeoutExpired):
            process.wait(5)
        process.kill()
        process.wait()


@contextmanager
def slurm(folder):
    """Run a one-node cluster that claims 8 cores, and point this process's environment at it."""
    node = socket.gethostname().split(".")[0]
    folder.mkdir()
    settings = {
        "ClusterName": "distperm",
        "SlurmctldHost": f"{node}(127.0.0.1)",
        "AuthInfo": f"socket={folder}/munge",
        "StateSaveLocation": folder,
        "SlurmdSpoolDir": folder / "spool",
        "SlurmctldPidFile": folder / "controller.pid",
        "SlurmdPidFile": folder / "node.pid",
        "ProctrackType": "proctrack/linuxproc",
        "MailProg": "/bin/true",
        "SelectType": "select/cons_tres",
        "SelectTypeParameters": "CR_CPU",
        "SlurmdParameters": "config_overrides",
        "SchedulerParameters": "batch_sched_delay=0,sched_interval=1",
        "CommunicationParameters": "NoInAddrAny,NoCtldInAddrAny",
        "KillWait": 10,
        "NodeName": f"{node} NodeAddr=127.0.0.1 CPUs=8 RealMemory=16000",
        "PartitionName": "normal Nodes=ALL Default=YES State=UP",
    }
    (folder / "slurm.conf").write_text("".join(f"{name}={value}\n" for name, value in settings.items()))
    os.environ["SLURM_CONF"] = str(folder / "slurm.conf")
    output("mungekey", "--create", "--keyfile", folder / "key")
    files = [
        f"--{option}={folder}/{name}"
        for option, name in (("key-file", "key"), ("socket", "munge"), ("pid-file", "munge.pid"), ("seed-file", "seed"))
    ]
    with ExitStack() as stack:
        stack.enter_context(daemon(folder / "log", "munged", "--foreground", "--force", *files))
        wait_until((folder / "munge").exists)
        for program in ("slurmctld", "slurmd"):
            stack.enter_context(daemon(folder / "log", program, "-D"))
        wait_until(lambda: output("sinfo", "--noheader", "--format=%t").strip() == "idle")
        try:
            yield
        finally:
            output("scancel", "--partition=normal")
            wait_until(lambda: not queued())


def queued(*filters):
    return output("squeue", "--noheader", "--format=%i", *filters).split()


class Minio:
    """An S3 server with the bucket `lab`, which can be stopped and started again."""

    def __init__(self, folder, host="127.0.0.1", port=9000):
        self._folder, self._address, self._running = folder, (host, port), ExitStack()
        self.environment = {
            "AWS_ENDPOINT_URL": f"http://{host}:{port}",
            "AWS_ACCESS_KEY_ID": "dummy",
            "AWS_SECRET_ACCESS_KEY": f"dummy{secrets.token_hex(8)}",
            "AWS_DEFAULT_REGION": "us-east-1",
            "AWS_EC2_METADATA_DISABLED": "true",
            "AWS_CONFIG_FILE": os.devnull,
            "AWS_SHARED_CREDENTIALS_FILE": os.devnull,
        }
        (folder / "data/lab").mkdir(parents=True)

    def __enter__(self):
        os.environ.update(self.environment)
        settings = {"MINIO_ROOT_USER": "dummy", "MINIO_ROOT_PASSWORD": self.environment["AWS_SECRET_ACCESS_KEY"]}
        settings |= dict.fromkeys(("MINIO_UPDATE", "MINIO_BROWSER", "MINIO_CALLHOME_ENABLE"), "off")
        address, folder = "{}:{}".format(*self._address), self._folder
        command = "minio", "server", folder / "data", "--address", address, "--certs-dir", folder / "certs"
        self.process = self._running.enter_context(daemon(folder / "log", *command, env=os.environ | settings))
        wait_until(self._is_ready)
        return self

    def _is_ready(self):
        with closing(http.client.HTTPConnection(*self._address, timeout=1)) as connection:
            connection.request("GET", "/minio/health/cluster")
            return connection.getresponse().status == 200

    def __exit__(self, *_):
        self._running.close()
