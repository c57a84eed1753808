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
    """Hosts the reward network, and refits it on what the stores hold."""

    def __init__(self, new_trainer: Callable[[], RewardTrainer]) -> None:
        self.trainer = new_trainer()

    def restore(self, state: Arrays) -> None:
        self.trainer.restore(state)

    def refit_on(self, shards: list[Any], serials: np.ndarray, epoch: int) -> tuple[float, Arrays]:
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
    """Runs one reward actor and some stores, and replaces any of them that dies."""

    def __init__(
        self,
        new_trainer: Callable[[], RewardTrainer],
        settings: RewardSettings,
        seed: int,
        shards: int,
        start: Arrays,
    ) -> None:
        """The network takes the weights `start`, unless that is empty."""
        self.settings, self.seed, self.new_trainer = settings, seed, new_trainer
        self.made, self.shard_count = 0, shards
        # The actors come first, since they and this process each take seconds to load torch's Adam.
        self.host = self._new_host()
        self.shards = [self._new_shard() for _ in range(shards)]
        self.trainer_state = new_trainer().state() | join(network=start)
        self.host.restore.remote(self.trainer_state)

    @property
    def network(self) -> Arrays:
        return part(self.trainer_state, "network")

    def refit(self, experts: np.ndarray, generated: list[Trajectory], epoch: int) -> float:
        """Store an epoch's trajectories, refit the reward, and return its loss."""
        settings, fresh = self.settings, dict(enumerate(generated, self.made))
        self.made += len(generated)
        shape = settings.reward_updates, settings.generated_batch
        rng = np.random.default_rng([self.seed, epoch])
        serials = pick(self.made, settings.store_size, shape, rng)

        def store_and_refit() -> tuple[float, Arrays]:
            ray.get([self.shards[0].set_experts.remote(experts), *self._deal(fresh)])
            return ray.get(self.host.refit_on.remote(self.shards, serials, epoch))

        loss, self.trainer_state = self._surviving(store_and_refit)
        return loss

    def state(self) -> Arrays:
        serials = list(range(max(0, self.made - self.settings.store_size), self.made))
        found = self._surviving(lambda: ray.get([s.get.remote(serials) for s in self.shards]))
        kept = {serial: one for shard in found for serial, one in shard.items()}
        stores = {
            "made": np.array(self.made),
            "serials": np.array(list(kept), np.int64),
            "states": np.array([one.states for one in kept.values()]),
            "log_probability": np.array([one.log_probability for one in kept.values()]),
        }
        return join(trainer=self.trainer_state, stores=stores)

    def restore(self, state: Arrays) -> None:
        self.trainer_state, stores = part(state, "trainer"), part(state, "stores")
        self.made = int(stores["made"])
        trajectories = map(Trajectory, stores["states"], stores["log_probability"])
        kept = dict(zip(stores["serials"].tolist(), trajectories, strict=True))
        self._surviving(
            lambda: ray.get([self.host.restore.remote(self.trainer_state), *self._deal(kept)])
        )

    def close(self) -> None:
        for actor in (self.host, *self.shards):
            ray.kill(actor)

    def _deal(self, trajectories: dict[int, Trajectory]) -> list[Any]:
        count = len(self.shards)
        return [
            shard.add.remote({s: one for s, one in trajectories.items() if s % count == i})
            for i, shard in enumerate(self.shards)
        ]

    def _surviving(self, work: Callable[[], T]) -> T:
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
        return _beside_driver(Shard).remote(capacity)

    def _new_host(self) -> Any:
        return _beside_driver(RewardHost).remote(self.new_trainer)


def _beside_driver(kind: type) -> Any:
    """On a worker, the actor would keep that from being scaled away, and be lost with it."""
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
