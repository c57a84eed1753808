"""What a run asks of Ray, and whether it can be had."""

import json
import os
import sys
import time
from dataclasses import dataclass
from typing import Any

import psutil

from graphopt.common.errors import InputError, notice

IN_A_JOB = "RAY_JOB_CONFIG_JSON_ENV_VAR"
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
    return _own_job().get("entrypoint_num_gpus") or 0


def _own_job() -> dict[str, Any]:
    """Ray's record of the submitted job that this process is part of, if there is one."""
    metadata = json.loads(os.environ.get(IN_A_JOB, "{}")).get("metadata", {})
    if "job_submission_id" not in metadata:
        return {}
    from ray.dashboard.modules.job.common import JobInfoStorageClient
    from ray.experimental.internal_kv import _internal_kv_get

    key = JobInfoStorageClient.JOB_DATA_KEY.format(job_id=metadata["job_submission_id"])
    return dict(json.loads(_internal_kv_get(key, namespace="job") or "{}"))


def driver_gpus_advice() -> str:
    held = driver_gpus()
    return f" The command itself holds {held:g} GPU: leave --driver-gpus out." if held else ""


def seats(each: Resources) -> int:
    """How many processes that need `each` fit beside the driver. None spans two nodes."""
    import ray

    job = _own_job()

    def fitting(node: dict[str, Any], name: str) -> int:
        free = node["Resources"].get(name, 0)
        if node["NodeID"] == job.get("driver_node_id"):
            free -= job.get(f"entrypoint_num_{name.lower()}s") or 0
        if each[name] >= 1:
            return int(free // each[name])
        return int(free) * int(1 / each[name] + 1e-9) + int(free % 1 / each[name] + 1e-9)

    return sum(min(fitting(node, name) for name in each) for node in ray.nodes() if node["Alive"])


def _has_nodes_coming() -> bool:
    """Ray's two autoscalers report in different places."""
    import ray
    from ray._private.ray_constants import DEBUG_AUTOSCALING_STATUS
    from ray.autoscaler.v2.sdk import get_cluster_status
    from ray.autoscaler.v2.utils import is_autoscaler_v2
    from ray.experimental.internal_kv import _internal_kv_get

    if not ray.util.client.ray.is_connected() and is_autoscaler_v2():
        status = get_cluster_status(ray.get_runtime_context().gcs_address)
        return bool(status.pending_launches or status.pending_nodes)
    report = json.loads(_internal_kv_get(DEBUG_AUTOSCALING_STATUS) or "{}").get("autoscaler_report")
    return bool(report and (report["pending_launches"] or report["pending_nodes"]))
