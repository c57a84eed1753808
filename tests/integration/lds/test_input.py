"""How labels, splits and ids are read, from a file and from a data frame alike."""

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone

from graphopt import InputError, LDSClassifier
from graphopt.graph_data.io.feature_columns import ReadOptions
from graphopt.models.lds.data import read_dataset, read_rows

TREES = ["ash", "elm", "oak"] * 4


@pytest.fixture(params=["csv", "frame"])
def read(request, tmp_path):
    """Read a table with these columns and one feature."""

    def from_columns(label, reading=None, **columns):
        frame = pd.DataFrame({"size": np.arange(len(label)) / 7, "label": label, **columns})
        frame.to_csv(tmp_path / "rows.csv", index=False)
        source = frame if request.param == "frame" else tmp_path / "rows.csv"
        return read_dataset(source, reading or ReadOptions())

    return from_columns


@pytest.mark.parametrize(
    "mark", ["NA", "N/A", "#N/A", "NaN", "NULL", "?", "-", ".", "<NA>", "unlabeled", "-1"]
)
def test_marks_for_a_missing_label_are_no_class(read, mark):
    assert list(read([*TREES, mark, mark]).graph.labels) == [*TREES, "", ""]


@pytest.mark.parametrize(
    "labels",
    [["EU", "AS", "NA"], ["ash", "NA", "elm", ""], ["ash", "elm", "None"], [-1, 0, 1]],
)
def test_a_mark_that_may_be_a_class_is_refused(read, labels):
    with pytest.raises(InputError, match=r"may be a class.*rename it.*leave those cells empty"):
        read(labels * 3)


@pytest.mark.parametrize(
    "labels",
    [
        ["-1", "1"],
        ["-1", "0", "1", ""],
        ["-2", "-1", "0"],
        ["+", "-"],
        ["a", "A"],
        ["benign", "unknown", "malign", ""],
        ["none", "soft", "hard", ""],
    ],
)
def test_classes_that_look_like_marks_are_kept(read, labels):
    assert list(read(labels * 3).graph.labels) == labels * 3


@pytest.mark.parametrize("write", ["{}.99".format, "${}".format, int])
def test_a_quantity_is_no_label(read, write):
    prices = [write(100 + 5 * (row % 30)) for row in range(120)]
    with pytest.raises(InputError, match="quantity, with 30 values from 100"):
        read(prices)
    assert len(read(prices, ReadOptions(categorical=["label"])).problem(0).labels.classes) == 30


@pytest.mark.parametrize("twins", [["oak", "Oak"], [">50K", ">50K."], ["1", "1.0"]])
def test_two_spellings_of_a_class_are_refused(read, twins):
    with pytest.raises(InputError, match="may be one class"):
        read([*twins, "elm"] * 3)


def test_classes_may_be_numbered(read):
    assert len(read(np.arange(300) % 100).problem(0).labels.classes) == 100


def test_every_label_outside_the_test_split_is_used(read):
    split = ["TRAIN", "Training", "", "NA", "dev", "valid", "Validation", "val", "", "Test", "test"]
    dataset = read([*TREES[:8], "", "oak", "elm", ""], split=[*split, "to predict"])
    assert list(dataset.graph.split) == [*["train"] * 4, *["val"] * 4, "", "test", "test", ""]
    assert list(dataset.problem(0).labels.known) == list(range(8))


def test_an_unknown_split_is_refused(read):
    with pytest.raises(InputError, match=r"(line 3|Row 1 of the table): 'fold2' is not the name"):
        read(TREES, split=["train", "fold2"] * 6)


@pytest.mark.parametrize("index", [None, "id", "plant"])
def test_a_data_frame_gives_what_its_files_give(plants, tmp_path, index):
    frame = plants.assign(
        id=[f"p{row}" for row in plants.index],
        species=plants["species"].where(plants.index % 4 > 0),
        seen=pd.date_range("2024-01-01", periods=240),
        Split=np.repeat(["train", None, "test"], 80),
    )
    frame.loc[::9, ["soil", "width"]] = None
    frame.to_csv(tmp_path / "plants.csv", index=False)
    indexed = frame.set_index("id").rename_axis(index)
    indexed.to_parquet(tmp_path / "plants.parquet")
    sources = [frame, indexed, tmp_path / "plants.parquet"]
    expected = read_dataset(tmp_path / "plants.csv", ReadOptions("species"))
    assert [c.name for c in expected.columns] == ["height", "width", "planet", "soil", "seen"]
    for found in (read_dataset(source, ReadOptions("species")) for source in sources):
        assert found.columns == expected.columns
        for part in ("ids", "labels", "split", "features"):
            np.testing.assert_equal(getattr(found.graph, part), getattr(expected.graph, part))


def test_row_names_are_the_ids_however_they_were_saved(plants, tmp_path):
    frame, csv, parquet = (
        plants.drop(columns="id")[200:],
        tmp_path / "a.csv",
        tmp_path / "a.parquet",
    )
    frame.to_csv(csv)
    frame.to_parquet(parquet)
    for source in (frame, csv, parquet, pd.read_csv(csv)):
        dataset = read_dataset(source, ReadOptions("species"))
        assert [*map(int, dataset.graph.ids)] == [*range(200, 240)] and len(dataset.columns) == 4


def test_every_row_of_a_data_frame_is_kept_for_y_and_for_answers():
    frame = pd.DataFrame([[0, 1.5], [None, None], [1, 2.5], [1, 0.5]])
    dataset = read_dataset(frame, ReadOptions(), y=list("abab"))
    assert list(dataset.graph.ids) == [0, 1, 2, 3]
    np.testing.assert_equal(dataset.graph.features, frame.to_numpy())
    again = read_rows(frame, ReadOptions(columns=dataset.columns))[0]
    np.testing.assert_equal(again.features, frame.to_numpy())


def test_a_label_column_is_no_feature_when_y_is_given():
    frame = pd.DataFrame({"size": np.arange(12) / 7, "label": TREES})
    dataset = read_dataset(frame, ReadOptions(), y=[*TREES[:9], None, -1, np.nan])
    assert [column.name for column in dataset.columns] == ["size"]
    assert list(dataset.graph.labels) == [*TREES[:9], "", "", ""]


def test_only_the_labels_in_a_training_or_validation_mask_of_pyg_are_used():
    import torch
    from torch_geometric.data import Data

    rows = torch.arange(30)
    data = Data(rows[:, None] / 7, torch.stack([rows[1:], rows[:-1]]), y=rows % 3)
    for name, first in {"train_mask": 0, "val_mask": 9, "test_mask": 18}.items():
        mask = (rows >= first) & (rows < first + 9)
        data[name] = torch.stack([mask, mask.flip(0)], dim=1)
    assert list(read_dataset(data, ReadOptions()).problem(0).labels.known) == list(range(18))


def test_given_labels_come_back_unchanged(plants, quick):
    labels = ["yew"] * 3 + list(plants["species"][3:60]) + [None] * 30
    split = np.repeat([None, "dev", "train", "test", None], [15, 15, 15, 15, 30])
    frame = plants[:90].assign(species=labels, split=split)
    model = LDSClassifier(settings=quick).fit(frame, label="species")
    assert list(model.predictions_["label"][:45]) == labels[:45]
    assert model.report_["labels"]["test"] == 15 and "split" not in model.feature_names_in_


def test_a_column_of_many_categories_can_decide_the_label(quick):
    rng = np.random.default_rng(0)
    shop = np.arange(600) % 120
    truth = rng.choice(["a", "b", "c"], 120)[shop]
    frame = pd.DataFrame({"shop": [f"s{one}" for one in shop], "noise": rng.normal(size=600)})
    model = LDSClassifier(settings=quick).fit(frame, np.where(np.arange(600) < 360, truth, None))
    assert np.mean(model.transduction_[360:] == truth[360:]) > 0.97


def test_a_saved_run_knows_the_units_of_its_columns(plants, quick, tmp_path):
    frame = plants[:60].assign(share=[f"{20 + row}.5%" for row in range(60)])
    LDSClassifier(episodes=0, settings=quick).fit(frame, label="species", output=tmp_path / "run")
    model = LDSClassifier.load(tmp_path / "run")
    assert model.score(frame, frame["species"]) > 0.9
    for share in (frame["share"].str.rstrip("%"), None):
        with pytest.raises(InputError, match="column 'share'"):
            model.classify(frame.assign(share=share))


def test_random_state_may_be_a_generator(plants, quick, tmp_path):
    model = LDSClassifier(episodes=0, settings=quick, random_state=np.random.RandomState(0))
    first, second = (clone(model).fit(plants[:60], label="species") for _ in range(2))
    assert np.array_equal(first.predict_proba(plants), second.predict_proba(plants))
    first.save(tmp_path / "run")
    loaded = LDSClassifier.load(tmp_path / "run")
    assert np.array_equal(loaded.predict_proba(plants), first.predict_proba(plants))
