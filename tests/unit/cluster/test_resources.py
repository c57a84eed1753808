import pytest

from graphopt.cluster.resources import Request
from graphopt.common.errors import GraphOptWarning, InputError
from graphopt.models.training import request_for
from graphopt.rllib_models.settings import SacSettings


def test_learners_cannot_share_a_gpu():
    assert Request(learners=1, gpus=0.5).workers == 1
    with pytest.raises(InputError, match="NCCL"):
        Request(learners=2, gpus=0.5)


def test_a_learner_takes_one_gpu_at_most():
    with pytest.warns(GraphOptWarning, match="raise --learners"):
        assert request_for(SacSettings(learners=1, gpus=2)).gpus == 1
