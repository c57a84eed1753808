"""A coarse version of the embedding for generation, which cannot memorise single triples."""

import numpy as np
from threadpoolctl import threadpool_limits

from graphopt.envs.triples.candidates import EntityCommunities
from graphopt.link_models.triples.embedding import Embedding

MAX_TABLE_SIZE = 8_000_000  # The most community-to-community scores, summed over all roles.
MIN_COMMUNITY_SIZE = 12


def find_communities(embedding: Embedding, most: int, seed: int) -> np.ndarray:
    """Return each entity's cluster by embedding direction. Small clusters join the nearest."""
    from sklearn.cluster import KMeans

    rng = np.random.default_rng(seed)
    vectors = embedding.entities
    directions = vectors / (np.linalg.norm(vectors, axis=1, keepdims=True) + 1e-9)
    affordable = int(np.sqrt(MAX_TABLE_SIZE / len(embedding.relations)))
    count = min(most, len(vectors) // MIN_COMMUNITY_SIZE, affordable)
    if count < 2:
        return np.zeros(len(vectors), np.int32)
    sample = directions[rng.permutation(len(vectors))[: 200 * count]]
    clusters = KMeans(count, n_init=1, max_iter=25, random_state=int(rng.integers(2**31)))
    with threadpool_limits(1):  # Threads would sum in a varying order.
        distances = clusters.fit(sample).transform(directions)
    sizes = np.bincount(distances.argmin(axis=1), minlength=count)
    return distances[:, sizes >= MIN_COMMUNITY_SIZE].argmin(axis=1).astype(np.int32)


def community_kinds(embedding: Embedding, community: np.ndarray) -> EntityCommunities:
    """Score each role between the centres of every two communities."""
    numbers = np.arange(community.max() + 1)
    centres = np.stack([embedding.entities[community == each].mean(axis=0) for each in numbers])
    coarse = Embedding(centres, embedding.relations)
    roles = range(len(embedding.relations))
    return EntityCommunities(
        community, np.stack([coarse.scores(numbers, numbers * 0 + r) for r in roles])
    )
