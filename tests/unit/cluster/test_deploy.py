"""What can be checked of the cluster files without a cloud."""

import json
import os
import shlex
from importlib.metadata import version
from importlib.resources import files
from pathlib import Path

import jsonschema
import pytest
import yaml

from graphopt.cli import build_app
from graphopt.cli.words import parse_training
from graphopt.cluster.jobs import KERNEL_LOCATORS

DEPLOY = files("graphopt.cluster") / "deploy"
RAYJOB = yaml.safe_load((DEPLOY / "rayjob.yaml").read_text())


def test_the_autoscaler_file_meets_rays_schema():
    config = yaml.safe_load((DEPLOY / "autoscaler.yaml").read_text())
    schema = json.loads((files("ray") / "autoscaler" / "ray-schema.json").read_text())
    jsonschema.validate(config, schema)
    gpu = config["available_node_types"]["gpu"]
    assert {"ImageId", "IamInstanceProfile", "BlockDeviceMappings"} <= gpu["node_config"].keys()
    assert "--env NVIDIA_VISIBLE_DEVICES=all" in gpu["docker"]["worker_run_options"]


def closed(schema):
    """Kubernetes drops a field that the schema does not name, so here that is an error."""
    if "items" in schema:
        return schema | {"items": closed(schema["items"])}
    if "properties" not in schema:
        return schema
    inner = {name: closed(one) for name, one in schema["properties"].items()}
    return schema | {"properties": inner, "additionalProperties": False}


@pytest.mark.skipif("KUBERAY_CRD" not in os.environ, reason="KUBERAY_CRD names no RayJob CRD")
def test_the_rayjob_meets_kuberays_schema():
    versions = yaml.safe_load(Path(os.environ["KUBERAY_CRD"]).read_text())["spec"]["versions"]
    (schema,) = (one["schema"]["openAPIV3Schema"] for one in versions if one["name"] == "v1")
    jsonschema.validate(RAYJOB, closed(schema), jsonschema.Draft4Validator)


def test_the_rayjobs_command_parses_and_fits_its_groups(monkeypatch):
    monkeypatch.setattr("graphopt.graph_data.datasets.catalogue.locate", lambda name: name)
    values = parse_training(build_app(), shlex.split(RAYJOB["spec"]["entrypoint"])).values
    cluster, cpus, gpus = RAYJOB["spec"]["rayClusterSpec"], 0, 0
    for group in cluster["workerGroupSpecs"]:
        limits = group["template"]["spec"]["containers"][0]["resources"]["limits"]
        cpus += group["maxReplicas"] * int(group["rayStartParams"].get("num-cpus", limits["cpu"]))
        gpus += group["maxReplicas"] * int(limits.get("nvidia.com/gpu", 0))
    assert values["runners"] <= cpus and values["learners"] * values["gpus"] <= gpus
    assert (cluster["rayVersion"], cluster["authOptions"]) == (version("ray"), {"mode": "token"})


def test_the_image_keeps_its_kernels_where_jobs_look():
    assert f"NUMBA_CACHE_LOCATOR_CLASSES={KERNEL_LOCATORS}" in (DEPLOY / "Dockerfile").read_text()
