import numpy as np
import pandas as pd
import pytest

import graphopt


@pytest.fixture(scope="session")
def town():
    """People, cities and countries, with an inverse, a symmetric relation and a closed 2-path."""
    rng = np.random.default_rng(0)
    rows = [(f"city {city}", "in", f"{city % 10:03}") for city in range(40)]
    for person, city in enumerate(rng.integers(40, size=300)):
        name, partner, firm = f"p{person}", f"p{person ^ 1}", f"firm {rng.integers(30)}"
        rows += [(name, "born_in", f"city {city}"), (name, "citizen_of", f"{city % 10:03}")]
        rows += [(name, "married_to", partner), (name, "works_at", firm), (firm, "employs", name)]
    frame = pd.DataFrame(rows, columns=["head", "relation", "tail"])
    return frame.sample(frac=1, random_state=0, ignore_index=True)


@pytest.fixture(scope="session")
def small():
    return {"embedding_size": 16, "embedding_epochs": 15, "calibration_rounds": 3}


@pytest.fixture(scope="session")
def model(town, small):
    """A quick fit that lacks the first 100 triples."""
    return graphopt.fit(town[100:], preset="quick", valid_share=0.15, **small)
