"""What a run asks of Ray, and whether it can be had."""

from dataclasses import dataclass

import psutil

from graphopt.common.errors import InputError

PROCESS_BYTES = 600e6
"""About what each remote runner or learner needs before it holds any graph."""
UNBOUNDED = 10**6


def cores() -> int:
    """The cores that this process may use."""
    process = psutil.Process()
    return len(process.cpu_affinity()) if psutil.LINUX else psutil.cpu_count() or 1


@dataclass(frozen=True)
class Request:
    runners: int = 0
    learners: int = 0
    gpus: float = 0
    """For each learner."""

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
        _check_own_gpus(self.gpus * max(self.learners, 1), "use --address")

    def check_cluster(self) -> None:
        """Refuse what the connected cluster can never give. Ray would wait for it forever."""
        if not (self.workers or self.gpus):
            return
        if not self.learners:
            _check_own_gpus(self.gpus, "add --learners 1 to learn on another node")
        if self.gpus > 1 and self.gpus % 1:
            raise InputError(f"A learner takes part of one GPU or whole ones, not {self.gpus:g}.")
        nodes = possible_nodes()
        on_gpus = self.learners if self.gpus else 0
        seats = sum(_seats(node.get("GPU", 0), self.gpus) * count for node, count in nodes)
        cpus = sum(node.get("CPU", 0) * count for node, count in nodes)
        if on_gpus > seats:
            raise InputError(
                f"{on_gpus} learners with {self.gpus:g} GPU each were asked for, and the cluster "
                f"has room for {seats:g} at most. Ask for fewer, or add GPU nodes."
            )
        if self.workers - on_gpus > cpus:
            raise InputError(
                f"The runners and learners need {self.workers - on_gpus} CPUs, and the cluster "
                f"has {cpus:g} at most. Ask for fewer, or add nodes."
            )


def _check_own_gpus(wanted: float, remedy: str) -> None:
    if not wanted:
        return
    import torch

    if wanted > (present := torch.cuda.device_count()):
        raise InputError(
            f"Learning needs {wanted:g} GPUs, and torch sees {present} here. "
            f"Leave --gpus out, or {remedy}."
        )


def _seats(gpus: float, each: float) -> float:
    """How many learners fit on one node. A share of a GPU cannot span two."""
    if not each:
        return 0
    return gpus // each if each >= 1 else gpus * int(1 / each + 1e-9)


def possible_nodes() -> list[tuple[dict[str, float], float]]:
    """Each kind of node, and how many there can be once the autoscaler has done all it may."""
    import ray
    from ray._private.state import state

    config = None if ray.util.client.ray.is_connected() else state.get_cluster_config()
    groups = [(dict(g.resources), g.max_count) for g in config.node_group_configs] if config else []
    if groups:
        return [(node, UNBOUNDED if count < 0 else count) for node, count in groups]
    return [(node["Resources"], 1) for node in ray.nodes() if node["Alive"]]
