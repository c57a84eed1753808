"""The coarse view of the embedding that formation gets, so that it cannot recall single triples."""

import numpy as np
from threadpoolctl import threadpool_limits

from graphopt.envs.triples.candidates import Kinds
from graphopt.link_models.triples.embedding import Embedding

LARGEST_TABLE = 8_000_000  # affinities, over all roles
SMALLEST_COMMUNITY = 12


def find_communities(embedding: Embedding, most: int, seed: int) -> np.ndarray:
    """Cluster entities by the direction of their vectors. Small clusters join the nearest."""
    from sklearn.cluster import KMeans

    rng = np.random.default_rng(seed)
    vectors = embedding.entities
    directions = vectors / (np.linalg.norm(vectors, axis=1, keepdims=True) + 1e-9)
    affordable = int(np.sqrt(LARGEST_TABLE / len(embedding.relations)))
    count = min(most, len(vectors) // SMALLEST_COMMUNITY, affordable)
    if count < 2:
        return np.zeros(len(vectors), np.int32)
    sample = directions[rng.permutation(len(vectors))[: 200 * count]]
    clusters = KMeans(count, n_init=1, max_iter=25, random_state=int(rng.integers(2**31)))
    with threadpool_limits(1):  # threads would add in a varying order
        distances = clusters.fit(sample).transform(directions)
    sizes = np.bincount(distances.argmin(axis=1), minlength=count)
    return distances[:, sizes >= SMALLEST_COMMUNITY].argmin(axis=1).astype(np.int32)


def community_kinds(embedding: Embedding, community: np.ndarray) -> Kinds:
    """Score each role between the centres of each two communities."""
    numbers = np.arange(community.max() + 1)
    centres = np.stack([embedding.entities[community == each].mean(axis=0) for each in numbers])
    coarse = Embedding(centres, embedding.relations)
    roles = range(len(embedding.relations))
    return Kinds(community, np.stack([coarse.scores(numbers, numbers * 0 + r) for r in roles]))
