"""What a run asks of Ray, and whether it can be had."""

from dataclasses import dataclass

import psutil

from graph_data.errors import InputError

PROCESS_BYTES = 600e6
"""About what each remote runner or learner needs before it holds any graph."""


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
        if self.gpus:
            import torch

            wanted, present = self.gpus * max(self.learners, 1), torch.cuda.device_count()
            if wanted > present:
                raise InputError(
                    f"The learners need {wanted:g} GPUs, and torch sees {present} here. "
                    "Leave --gpus out, or use --address."
                )
