import numpy as np
import pandas as pd
import pytest

from graphopt.lds import baselines


@pytest.fixture(autouse=True)
def short_baseline(monkeypatch):
    """The baseline GCN of every run's report takes no setting, and would take a third of a fit."""
    plain = baselines.PLAIN_GCN.model_copy(update={"inner_steps": 30})
    monkeypatch.setattr(baselines, "PLAIN_GCN", plain)


@pytest.fixture
def quick():
    return {"episodes": 1, "inner_steps": 40, "refits": 1, "samples": 4, "folds": 2, "trees": 10}


@pytest.fixture
def quick_words(quick):
    return [word for name, value in quick.items() for word in ("--set", f"{name}={value}")]


@pytest.fixture
def plants():
    """Three species in unlike units, with a constant column and a category that helps."""
    rng = np.random.default_rng(0)
    kind = np.arange(240) % 3
    return pd.DataFrame(
        {
            "id": [f"{row:03}" for row in range(240)],
            "height": 1000 * (rng.normal(size=240) + 4 * (kind == 0)),
            "width": (rng.normal(size=240) + 4 * (kind == 1)) / 1000,
            "planet": 3,
            "soil": np.where(rng.random(240) < 0.1 + 0.8 * (kind == 2), "clay", "sand"),
            "species": np.array(["oak", "élm", "ash"])[kind],
        }
    )


@pytest.fixture
def plant_file(plants, tmp_path):
    """The first 180 plants, of which 45 are labelled."""
    table = plants[:180].assign(species=plants["species"].where(plants.index < 45))
    table.to_csv(tmp_path / "plants.csv", index=False)
    return tmp_path / "plants.csv"
