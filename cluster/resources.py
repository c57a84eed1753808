"""What a run asks of Ray, and whether it can be had."""

import json
import os
import subprocess
import sys
import time
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from typing import Any

import psutil

from graphopt.common.errors import InputError, notice

IN_A_JOB = "RAY_JOB_CONFIG_JSON_ENV_VAR"
DRIVER_GPUS = "graphopt_driver_gpus"
"""The key in a job's metadata under which `submit` notes the GPUs of the command."""
PROCESS_BYTES = 600e6
"""About what each remote runner or learner needs before it holds any graph."""
GROWTH_SECONDS = 20
"""An autoscaler looks at the demand every 5 s. If none has acted in this time, none will."""

Resources = dict[str, float]


def usable_gpus(gpus: float, user: str, remedy: str = "") -> float:
    """A process computes on one GPU, so it is never given more."""
    if gpus > 1:
        notice(f"{user} uses one GPU, so it takes one and not {gpus:g}. {remedy}".strip())
    return min(gpus, 1)


@dataclass(frozen=True)
class Request:
    runners: int = 0
    learners: int = 0
    gpus: float = 0
    """For each learner."""

    def __post_init__(self) -> None:
        if self.learners > 1 and 0 < self.gpus <= 0.5:
            raise InputError(
                f"With --gpus {self.gpus:g}, learners would share a GPU, which NCCL does not "
                "allow. Give each its own with --gpus 1, or use --learners 1."
            )

    @property
    def workers(self) -> int:
        return self.runners + self.learners

    def check_this_machine(self) -> None:
        """Refuse what a private local Ray could not run. Workers may share cores."""
        memory = psutil.virtual_memory().total
        if self.workers * PROCESS_BYTES > memory:
            raise InputError(
                f"{self.workers} runners and learners need {self.workers * PROCESS_BYTES / 1e9:.0f}"
                f" GB, and this machine has {memory / 1e9:.0f}. Ask for fewer, or use --address."
            )
        _check_own_gpus(max(self.learners, 1) if self.gpus else 0, "use --address")

    def check_cluster(self) -> None:
        """Let the connected cluster grow to fit, or refuse: Ray itself would wait forever."""
        if self.gpus and not self.learners:
            remedy = "add --learners 1 to learn on another node, or submit with --driver-gpus 1"
            _check_own_gpus(1, remedy)
        on_gpus = self.learners if self.gpus else 0
        on_cpus = self.workers - on_gpus
        gpus, cpus = grow_for(({"GPU": self.gpus}, on_gpus), ({"CPU": 1}, on_cpus))
        if on_gpus > gpus:
            raise InputError(
                f"{on_gpus} learners with {self.gpus:g} GPU each were asked for, and the cluster "
                f"has room for {gpus}, and does not grow. Ask for fewer, or add GPU nodes."
                + driver_gpus_advice()
            )
        if on_cpus > cpus:
            raise InputError(
                f"The runners and learners need {on_cpus} CPUs, and the cluster has {cpus}, and "
                "does not grow to that. Ask for fewer, or add nodes."
            )


def _check_own_gpus(wanted: int, remedy: str) -> None:
    if not wanted:
        return
    import torch

    if wanted > (present := torch.cuda.device_count()):
        raise InputError(
            f"Learning needs {wanted} GPUs, and torch sees {present} here. "
            f"Leave --gpus out, or {remedy}."
        )


def grow_for(*needs: tuple[Resources, int]) -> list[int]:
    """For each (resources, count), how many of them the cluster holds once it has grown for all.

    Ray does not publish how far its autoscaler may go. So the demand is put to it as a placement
    group, for as long as nodes are on their way.
    """
    import ray

    def room() -> list[int]:
        return [seats(each) if count else 0 for each, count in needs]

    def is_short() -> bool:
        return any(there < count for there, (_, count) in zip(room(), needs, strict=True))

    if not is_short():
        return room()
    print("Waiting for the cluster to add nodes.", file=sys.stderr)
    demand = ray.util.placement_group([each for each, count in needs for _ in range(count)])
    try:
        before, deadline = room(), time.monotonic() + GROWTH_SECONDS
        while is_short() and time.monotonic() < deadline:
            time.sleep(0.5)
            if room() != before or _has_nodes_coming():
                before, deadline = room(), time.monotonic() + GROWTH_SECONDS
        return room()
    finally:
        ray.util.remove_placement_group(demand)


def hide_gpus() -> None:
    """Ray leaves a node's GPUs visible to a process that has reserved none of them."""
    os.environ["CUDA_VISIBLE_DEVICES"] = ""


def driver_gpus() -> float:
    """What the Ray job that this process is part of has reserved for its command."""
    return _reserved()[1].get("GPU", 0)


@cache
def _reserved() -> tuple[str | None, Resources]:
    """The node of the Ray job that this process is part of, and what the job holds there."""
    import ray
    from ray.util.state import list_actors
    from ray.util.state.exception import RayStateApiException

    metadata = json.loads(os.environ.get(IN_A_JOB, "{}")).get("metadata", {})
    if "job_submission_id" not in metadata:
        return None, {}
    if DRIVER_GPUS in metadata:
        return ray.get_runtime_context().get_node_id(), {"GPU": float(metadata[DRIVER_GPUS])}
    # Of a plain `ray job submit`, only the actor that supervises the job shows what it holds.
    supervising = [("class_name", "=", "JobSupervisor"), ("state", "=", "ALIVE")]
    with suppress(RayStateApiException):  # A dashboard on loopback does not answer other nodes.
        for actor in list_actors(filters=supervising, detail=True):
            if actor.name.endswith(f"_{metadata['job_submission_id']}"):
                return actor.node_id, actor.required_resources
    return None, {}


def driver_gpus_advice() -> str:
    held = driver_gpus()
    return f" The command itself holds {held:g} GPU: leave --driver-gpus out." if held else ""


def seats(each: Resources) -> int:
    """How many processes that need `each` fit beside the driver. None spans two nodes."""
    import ray

    own_node, reserved = _reserved()

    def fitting(node: dict[str, Any], name: str) -> int:
        free = node["Resources"].get(name, 0)
        if node["NodeID"] == own_node:
            free = max(free - reserved.get(name, 0), 0)
        if each[name] >= 1:
            return int(free // each[name])
        return int(free) * int(1 / each[name] + 1e-9) + int(free % 1 / each[name] + 1e-9)

    return sum(min(fitting(node, name) for name in each) for node in ray.nodes() if node["Alive"])


def _has_nodes_coming() -> bool:
    """Ask `ray status`, the one public report that both of Ray's autoscalers make."""
    import ray

    @ray.remote(num_cpus=0)  # On a node, since a ray:// client cannot reach the head's own port.
    def status() -> str:
        address = ray.get_runtime_context().gcs_address
        command = [sys.executable, "-m", "ray.scripts.scripts", "status", "--address", address]
        return subprocess.run(command, capture_output=True, text=True).stdout

    report = ray.get(status.remote())
    return "Pending:" in report and "(no pending nodes)" not in report
