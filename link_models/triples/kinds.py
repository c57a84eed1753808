"""Judge whether an entity is of the kind that a role takes, from the roles that it holds."""

import numpy as np
import scipy.sparse as sp

from graphopt.graph_data.triple_index import both_ways

STRAY = 0.01  # Added to the entities that two roles share, so that none has a logarithm.
OTHER_KIND = -5.0  # A lower suitability means that the roles have next to no holder in common.
UNKNOWN_KIND = -3.0
"""The suitability without evidence: of an entity with no role, or of a role with no holder."""


def held_roles(triples: np.ndarray, entities: int, roles: int) -> sp.csr_array:
    """Return ones for the roles that each entity holds, in shape (entities, roles)."""
    ends = tuple(both_ways(triples).T[:2])
    return sp.csr_array((np.ones(2 * len(triples), np.float32), ends), (entities, roles)).sign()


def role_overlaps(triples: np.ndarray, entities: int, roles: int) -> sp.csr_array:
    """Return how many entities hold both of each two roles."""
    held = held_roles(triples, entities, roles)
    return sp.csr_array(held.T @ held)


def suitability(held: sp.csr_array, overlaps: sp.csr_array, role: int) -> np.ndarray:
    """Return how well each entity suits `role`: from zero down to about -10 for another kind.

    Two roles agree by the share of the rarer one's holders that hold the other too. An entity gets
    the mean logarithm of its own roles' agreement with `role`, so it need not have held `role`.

    Args:
        held: The result of `held_roles`.
        overlaps: The result of `role_overlaps`.
        role: The role that the entity would take.
    """
    holders = overlaps.diagonal()
    both, rarer = overlaps[[role]].toarray()[0], np.minimum(holders, holders[role])
    agreement = np.where(holders > 0, np.log((both + STRAY) / (rarer + STRAY)), UNKNOWN_KIND)
    counts = np.diff(held.indptr)
    return np.where(counts > 0, held @ agreement / counts.clip(1), UNKNOWN_KIND)
