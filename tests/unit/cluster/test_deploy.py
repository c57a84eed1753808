"""What can be checked of the cluster files without a cloud."""

import json
import shlex
from importlib.metadata import version
from importlib.resources import files

import jsonschema
import yaml

from graphopt.cli import build_app
from graphopt.cli.words import parse_training
from graphopt.cluster.resources import Request

DEPLOY = files("graphopt.cluster") / "deploy"


def test_the_autoscaler_file_meets_rays_schema():
    config = yaml.safe_load((DEPLOY / "autoscaler.yaml").read_text())
    schema = json.loads((files("ray") / "autoscaler" / "ray-schema.json").read_text())
    jsonschema.validate(config, schema)
    assert config["available_node_types"]["gpu"]["resources"]["GPU"] == 1


def test_the_rayjobs_command_parses_and_fits_its_groups(monkeypatch):
    spec = yaml.safe_load((DEPLOY / "rayjob.yaml").read_text())["spec"]
    monkeypatch.setattr("graphopt.graph_data.datasets.catalogue.locate", lambda name: name)
    values = parse_training(build_app(), shlex.split(spec["entrypoint"])).values
    nodes = []
    for group in spec["rayClusterSpec"]["workerGroupSpecs"]:
        limits = group["template"]["spec"]["containers"][0]["resources"]["limits"]
        cpus = group["rayStartParams"].get("num-cpus", limits["cpu"])
        node = {"CPU": int(cpus), "GPU": int(limits.get("nvidia.com/gpu", 0))}
        nodes.append((node, group["maxReplicas"]))
    monkeypatch.setattr("graphopt.cluster.resources.possible_nodes", lambda: nodes)
    Request(values["runners"], values["learners"], values["gpus"]).check_cluster()
    assert spec["rayClusterSpec"]["rayVersion"] == version("ray")
