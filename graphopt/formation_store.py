"""A fitted formation as arrays, and back."""

from dataclasses import fields

import numpy as np

from envs.blueprint import Blueprint
from envs.construction import Embed, no_encoder
from envs.formation import Formation
from envs.originality import with_penalty
from envs.settings import FormationSettings
from graph_data.graph import Graph
from irl_service.weights import Arrays, join, part
from rllib_models.encoder import FrozenEncoder


def pack_formation(formation: Formation) -> Arrays:
    embed = formation.embed
    return join(
        plan={field.name: getattr(formation.plan, field.name) for field in fields(Blueprint)},
        encoder=embed.arrays if isinstance(embed, FrozenEncoder) else {},
    ) | {
        "tastes": formation.tastes,
        "content": formation.content,
        "experts": formation.experts,
        "copy_penalty": np.array(formation.original.penalty),
    }


def unpack_formation(arrays: Arrays, graph: Graph, settings: FormationSettings) -> Formation:
    encoder = part(arrays, "encoder")
    embed: Embed = FrozenEncoder(encoder) if encoder else no_encoder
    plan = Blueprint(**part(arrays, "plan"))
    formation = Formation(
        plan, settings, arrays["tastes"], embed, arrays["content"], arrays["experts"]
    )
    return with_penalty(formation, graph, float(arrays["copy_penalty"]))
