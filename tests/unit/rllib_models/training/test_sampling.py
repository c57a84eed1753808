"""The sampler's handling of faults, with a fake of RLlib's group of runners."""

import pytest

from graphopt import GraphOptError


class Group:
    """Each runner suffers its listed faults in turn, and then works normally."""

    def __init__(self, *faults):
        self.faults = dict(enumerate(map(list, faults), 1))
        self.healthy, self.calls = set(self.faults), {}

    def num_remote_env_runners(self):
        return len(self.faults)

    def healthy_env_runner_ids(self):
        return sorted(self.healthy)

    def probe_unhealthy_env_runners(self):
        self.healthy = set(self.faults)

    def foreach_env_runner_async(self, work, remote_worker_ids):
        (runner,) = remote_worker_ids
        assert runner in self.healthy and runner not in self.calls
        self.calls[runner] = work, self.faults[runner].pop(0) if self.faults[runner] else "works"

    def fetch_ready_async_reqs(self, timeout_seconds):
        ended = {runner: call for runner, call in self.calls.items() if call[1] != "silent"}
        self.calls = {runner: call for runner, call in self.calls.items() if runner not in ended}
        self.healthy -= {runner for runner, (_, fault) in ended.items() if fault == "dies"}
        return [(one, work(None)) for one, (work, _) in ended.items() if one in self.healthy]


@pytest.fixture
def sampling(monkeypatch):
    """The module without its delays. It is imported here, since RLlib takes seconds to load."""
    from graphopt.rllib_models.training import sampling

    monkeypatch.setattr(sampling, "run_request", lambda request, _: [request.seeds])
    monkeypatch.setattr(sampling, "LATE_SECONDS", 0)
    monkeypatch.setattr(sampling, "PROBE_SECONDS", 0)
    return sampling


@pytest.mark.parametrize(
    "faults",
    [([], []), (["dies"], []), (["silent"], []), (["dies"], ["dies"]), (["silent"], ["dies"])],
)
def test_rounds_are_the_same_whichever_runners_fail(sampling, faults):
    sampler = sampling.Sampler(Group(*faults), 2, 1)
    first, second = sampler.start({}, True, 1), sampler.start({}, True, 2)
    assert sampler.collect(first) == [(1, True, 0), (1, True, 1)]
    assert sampler.collect(second) == [(2, True, 0), (2, True, 1)]


def test_runners_are_at_work_on_the_next_round_while_the_driver_learns(sampling):
    sampler = sampling.Sampler(group := Group([], []), 2, 1)
    first, _ = sampler.start({}, True, 1), sampler.start({}, True, 2)
    sampler.collect(first)
    assert [work(None) for work, _ in group.calls.values()] == [[(2, True, 0)], [(2, True, 1)]]


def test_runners_that_keep_dying_are_an_error(sampling, monkeypatch):
    monkeypatch.setattr(sampling, "PATIENCE_SECONDS", 0)
    sampler = sampling.Sampler(Group(["dies"] * 9), 1, 1)
    with pytest.raises(GraphOptError, match="keep failing"):
        sampler.collect(sampler.start({}, True, 1))
