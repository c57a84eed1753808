"""The reward and the trajectory stores as Ray actors, and the driver's handle on them."""

from collections.abc import Callable
from typing import Any, TypeVar

import numpy as np
import ray

from graphopt.common.arrays import Arrays, join, part
from graphopt.irl_service.reward import RewardTrainer
from graphopt.irl_service.settings import RewardSettings
from graphopt.irl_service.store import Shard, Trajectory, pick

ATTEMPTS = 4
T = TypeVar("T")


class RewardHost:
    """The actor that holds the reward network and refits it on the stored trajectories."""

    def __init__(self, new_trainer: Callable[[], RewardTrainer]) -> None:
        self.trainer = new_trainer()

    def restore(self, state: Arrays) -> None:
        self.trainer.restore(state)

    def refit_on(self, shards: list[Any], serials: np.ndarray, epoch: int) -> tuple[float, Arrays]:
        """Take one step per row of `serials`, and return the mean loss and the trainer's state."""
        wanted = np.unique(serials).tolist()
        generated: dict[int, Trajectory] = {}
        for found in ray.get([shard.get.remote(wanted) for shard in shards]):
            generated |= found
        experts = ray.get(shards[0].experts.remote())
        # A store that was replaced has lost its older trajectories.
        batches = [[generated[s] for s in row if s in generated] for row in serials.tolist()]
        loss = self.trainer.refit(experts, [batch for batch in batches if batch], epoch)
        return loss, self.trainer.state()


class RewardService:
    """Runs one reward actor and `shards` store actors, and replaces any that dies."""

    def __init__(
        self,
        new_trainer: Callable[[], RewardTrainer],
        settings: RewardSettings,
        seed: int,
        shards: int,
        start: Arrays,
    ) -> None:
        """`start` holds the network's initial weights, or is empty for random ones."""
        self.settings, self.seed, self.new_trainer = settings, seed, new_trainer
        self.total_stored, self.shard_count = 0, shards
        # Start the actors first, because they and this process each take seconds to load Adam.
        self.host = self._new_host()
        self.shards = [self._new_shard() for _ in range(shards)]
        self.trainer_state = new_trainer().state() | join(network=start)
        self.host.restore.remote(self.trainer_state)

    @property
    def network(self) -> Arrays:
        return part(self.trainer_state, "network")

    def refit(self, experts: np.ndarray, generated: list[Trajectory], epoch: int) -> float:
        """Store an epoch's trajectories, refit the reward, and return its loss."""
        settings, fresh = self.settings, dict(enumerate(generated, self.total_stored))
        self.total_stored += len(generated)
        shape = settings.reward_updates, settings.generated_batch
        rng = np.random.default_rng([self.seed, epoch])
        serials = pick(self.total_stored, settings.store_size, shape, rng)

        def store_and_refit() -> tuple[float, Arrays]:
            ray.get([self.shards[0].set_experts.remote(experts), *self._distribute(fresh)])
            return ray.get(self.host.refit_on.remote(self.shards, serials, epoch))

        loss, self.trainer_state = self._with_recovery(store_and_refit)
        return loss

    def state(self) -> Arrays:
        """Return the trainer's state and the stored trajectories, for `restore`."""
        serials = list(
            range(max(0, self.total_stored - self.settings.store_size), self.total_stored)
        )
        found = self._with_recovery(lambda: ray.get([s.get.remote(serials) for s in self.shards]))
        kept = {serial: one for shard in found for serial, one in shard.items()}
        stores = {
            "made": np.array(self.total_stored),
            "serials": np.array(list(kept), np.int64),
            "states": np.array([one.states for one in kept.values()]),
            "log_probability": np.array([one.log_probability for one in kept.values()]),
        }
        return join(trainer=self.trainer_state, stores=stores)

    def restore(self, state: Arrays) -> None:
        self.trainer_state, stores = part(state, "trainer"), part(state, "stores")
        self.total_stored = int(stores["made"])
        trajectories = map(Trajectory, stores["states"], stores["log_probability"])
        kept = dict(zip(stores["serials"].tolist(), trajectories, strict=True))
        self._with_recovery(
            lambda: ray.get([self.host.restore.remote(self.trainer_state), *self._distribute(kept)])
        )

    def close(self) -> None:
        for actor in (self.host, *self.shards):
            ray.kill(actor)

    def _distribute(self, trajectories: dict[int, Trajectory]) -> list[Any]:
        count = len(self.shards)
        return [
            shard.add.remote({s: one for s, one in trajectories.items() if s % count == i})
            for i, shard in enumerate(self.shards)
        ]

    def _with_recovery(self, work: Callable[[], T]) -> T:
        for _ in range(ATTEMPTS - 1):
            try:
                return work()
            except ray.exceptions.RayActorError:
                self.shards = [s if _alive(s) else self._new_shard() for s in self.shards]
                ray.kill(self.host)
                self.host = self._new_host()
                self.host.restore.remote(self.trainer_state)
        return work()

    def _new_shard(self) -> Any:
        capacity = self.settings.store_size // self.shard_count + 1
        return _on_driver_node(Shard).remote(capacity)

    def _new_host(self) -> Any:
        return _on_driver_node(RewardHost).remote(self.new_trainer)


def _on_driver_node(kind: type) -> Any:
    """Pin an actor class to the driver's node. On a worker it would block scaling down."""
    if ray.util.client.ray.is_connected():
        return ray.remote(num_cpus=0)(kind)
    here = {"ray.io/node-id": ray.get_runtime_context().get_node_id()}
    return ray.remote(num_cpus=0, label_selector=here)(kind)


def _alive(shard: Any) -> bool:
    try:
        ray.get(shard.get.remote([]))
    except ray.exceptions.RayActorError:
        return False
    return True
