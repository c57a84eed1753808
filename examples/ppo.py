"""Train RLlib's PPO on a run's env. Usage: python ppo.py RUN [ITERATIONS]"""

import sys

from ray.rllib.algorithms.ppo import PPOConfig
from ray.tune import register_env

import graphopt
from graphopt.cluster.session import ray_session


def train(run: str, iterations: int = 20) -> list[float]:
    """Return the mean return of the episodes in each iteration."""
    with ray_session():  # Left to start Ray itself, RLlib would contact cloud metadata addresses.
        register_env("formation", lambda config: graphopt.make_env(run))
        config = (
            PPOConfig()
            .environment("formation")
            .env_runners(num_env_runners=0, batch_mode="complete_episodes")
            .training(train_batch_size_per_learner=512, minibatch_size=128, num_epochs=8, lr=1e-3)
            .reporting(metrics_num_episodes_for_smoothing=16)
        )
        algorithm, returns = config.build_algo(), []
        try:
            for iteration in range(1, iterations + 1):
                returns.append(float(algorithm.train()["env_runners"]["episode_return_mean"]))
                print(f"iteration {iteration}: mean return {returns[-1]:.2f}")
        finally:
            algorithm.stop()
    return returns


if __name__ == "__main__":
    if len(sys.argv) not in (2, 3):
        sys.exit("Usage: python ppo.py RUN [ITERATIONS]")
    train(sys.argv[1], *map(int, sys.argv[2:]))
