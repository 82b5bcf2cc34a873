"""Where the work runs: the `cluster` option, as a word, an address, a YAML file or a mapping."""

import re
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, Field

from distperm.errors import InputError
from distperm.options.base import Location, Options
from distperm.options.yaml_file import anchor_paths, load_yaml

KEYWORDS = ("threads", "processes", "slurm-allocation")


def _matching(pattern: str, example: str) -> AfterValidator:
    """These values go into job scripts and manifests, where a newline or a quote could start a command."""

    def check(value: str) -> str:
        if not re.fullmatch(pattern, value):
            raise ValueError(f"{value!r} is not valid; write it like {example}")
        return value

    return AfterValidator(check)


Word = Annotated[str, _matching(r"[\w.,:+@/-]+", "normal, with no spaces or quotes")]
Memory = Annotated[str, _matching(r"(?i)\d+(\.\d+)? ?[KMGT]i?B", "32GB")]
ResourceName = Annotated[str, _matching(r"[a-z0-9]([a-z0-9.-]*[a-z0-9])?", "my-name")]


class Cluster(Options):
    kind: str
    workers: int | None = Field(None, ge=1, description="Threads or processes; by default one for each core.")
    wait: float = Field(600, gt=0, description="Seconds without any worker, after which the run stops.")


class Threads(Cluster):
    kind: Literal["threads"]


class Address(Cluster):
    kind: Literal["address"]
    address: str


class Processes(Cluster):
    kind: Literal["processes"]
    dashboard: bool = Field(False, description="Serve Dask's dashboard on the loopback interface, to any local user.")


class SlurmAllocation(Cluster):
    kind: Literal["slurm-allocation"]
    dashboard: bool = Field(False, description="As for processes.")
    interface: Word | None = Field(None, description="Network interface for Dask's traffic, such as ib0.")


class Requested(Cluster):
    """Workers of a stated size, which the run asks a resource manager for."""

    workers: int = Field(2, ge=1, description="SLURM jobs or pods.")
    cores: int = Field(1, ge=1, description="Cores per job or pod.")
    memory: Memory = Field("4GB", description="Memory per job or pod.")


class Slurm(Requested):
    kind: Literal["slurm"]
    wait: float = Field(3600, gt=0, description="As for any cluster, but it has to cover the time in the queue.")
    dashboard: bool = Field(False, description="As for processes.")
    interface: Word | None = Field(None, description="Network interface for Dask's traffic, such as ib0.")
    adaptive: bool = Field(False, description="Hold between one job and `workers`, as the work requires.")
    walltime: Annotated[str, _matching(r"(\d+-\d+|\d+:\d\d)(:\d\d){0,2}", '"04:00:00", in quotes')] = "04:00:00"
    queue: Word | None = None
    account: Word | None = None
    directives: list[Annotated[str, _matching(r"--?[\w-]+([= ][\w.,:+@/&|%-]+)?", "--qos=long")]] = Field(
        [], description="More sbatch options."
    )
    setup: list[str] = Field([], description="Shell lines to run before each worker, such as `module load python`.")
    logs: Location = Field(None, description="Shared folder for the workers' logs; by default distperm-logs.")


class Kubernetes(Requested):
    kind: Literal["kubernetes"]
    image: Word = Field(description="An image with the same distperm version.")
    image_pull_policy: Literal["Always", "IfNotPresent", "Never"] = "IfNotPresent"
    namespace: ResourceName | None = None
    secret: ResourceName | None = Field(
        None, description="Secret that holds the workers' environment, such as S3 keys."
    )


KINDS: dict[str, type[Cluster]] = {
    "threads": Threads,
    "processes": Processes,
    "address": Address,
    "slurm": Slurm,
    "slurm-allocation": SlurmAllocation,
    "kubernetes": Kubernetes,
}


def is_cluster_file(value: Any) -> bool:
    return isinstance(value, str) and value.lower().endswith((".yaml", ".yml"))


def parse_cluster(value: Any, workers: int | None = None) -> Cluster:
    """`workers`, where given, overrides the description's own."""
    value, origin = str(value) if hasattr(value, "__fspath__") else value, None
    if is_cluster_file(value):
        origin, value = value, load_yaml(value)
        value = value.get("cluster", value)
    if isinstance(value, str):
        if value not in KEYWORDS and not re.fullmatch(r"(\w+://)?\S+:\d+", value):
            raise InputError(f"The cluster {value!r} is not {', '.join(KEYWORDS)}, an address or a YAML file.")
        value = {"kind": value} if value in KEYWORDS else {"kind": "address", "address": value}
    if not isinstance(value, dict) or str(value.get("kind")) not in KINDS:
        raise InputError(f"{origin or 'The cluster'} needs a `kind`: one of {', '.join(KINDS)}.")
    model = KINDS[value["kind"]]
    value = anchor_paths(value, model, origin) if origin else value
    try:
        return model.check(value | ({"workers": workers} if workers else {}))
    except InputError as error:
        raise InputError(f"{origin or 'cluster'}: {error}") from None
