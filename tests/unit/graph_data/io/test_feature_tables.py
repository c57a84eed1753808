import numpy as np
import pytest

from graphopt.common.errors import InputError
from graphopt.graph_data.io.feature_columns import Column, Reading
from graphopt.graph_data.io.feature_tables import read_feature_table

CLEAN = "id,size,colour,label\n007,1.5,red,a\nb,2,blue,\nc,-3,red,b\nd,4e1,blue,a\n"


@pytest.fixture
def read(tmp_path):
    def from_text(text, **options):
        (tmp_path / "rows.csv").write_text(text)
        return read_feature_table(tmp_path / "rows.csv", Reading(**options))

    return from_text


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        CLEAN.replace(",", ";").replace("1.5", "1,5"),
        "Survey of 2024\n\n" + CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("label", "Label").replace("c,-3,red", "c,\N{MINUS SIGN}3, RED"),
        CLEAN.replace("id,", ","),
    ],
)
def test_numbers_are_parsed_and_categories_encoded(read, text):
    graph, columns = read(text)
    assert list(graph.ids) == ["007", "b", "c", "d"]
    assert list(graph.labels) == ["a", "", "b", "a"]
    assert columns == [Column("size"), Column("colour", ["blue", "red"])]
    assert graph.features.tolist() == [[1.5, 0, 1], [2, 1, 0], [-3, 0, 1], [40, 1, 0]]


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("b,2,", "b,inf,", "line 3, column 'size' is infinite"),
        ("b,2,", "b,two,", "line 3, column 'size': 'two' is not a plain number"),
        ("1.5", '"1,500"', "line 2, column 'size': '1,500' is not a plain number"),
        ("c,", "b,", "line 4: the id 'b' is used twice"),
        ("label", "lable", "no column 'label'.*--label lable"),
        ("colour", "size", "'size' occurs twice"),
    ],
)
def test_bad_cells_are_named(read, old, new, message):
    with pytest.raises(InputError, match=message):
        read(CLEAN.replace(old, new))


@pytest.mark.parametrize("blank", ["", "NA", "?"])
def test_blanks_pass(read, blank):
    graph, _ = read(CLEAN.replace("b,2,", f"b,{blank},"))
    assert np.isnan(graph.features).sum() == 1


def column_of(read, name, cells, **options):
    rows = "".join(f"{cell},{row % 3},a\n" for row, cell in enumerate(cells))
    return read(f"{name},other,label\n{rows}", **options)[1][0]


@pytest.mark.parametrize(
    "values",
    [["<100", ">=100"], ["<100", "100", "200", "300"], ["2", "3", "4", "5+"], ["1", "2", "more"]],
)
def test_bands_and_grades_are_categories(read, values):
    assert column_of(read, "size", values * 5).categories == sorted(values)


@pytest.mark.parametrize(
    ("name", "cells"),
    [
        ("nr", range(1, 41)),
        ("case", np.random.default_rng(0).permutation(70)[:40]),
        ("PatientID", range(1000, 900_000, 22_222)),
        ("ticket", [f"#{row}" for row in range(40)]),
        ("name", [f"person {row % 38}" for row in range(40)]),
    ],
)
def test_a_column_that_numbers_or_names_the_rows_is_left_out(read, name, cells):
    assert column_of(read, name, cells).categories == []


def test_measurements_stay_and_so_does_a_column_named_as_numeric(read):
    assert column_of(read, "paid", range(1000, 900_000, 22_222)).categories is None
    assert column_of(read, "year", range(1980, 2020), numeric=["year"]).categories is None


def test_names_are_left_out_and_codes_can_be_categories(read):
    _, columns = read("name,zip,y\nann,10,a\nbo,10,b\ncy,20,\n", label="y", categorical=["zip"])
    assert columns == [Column("name", []), Column("zip", ["10"])]


def test_an_empty_column_is_left_out(read):
    graph, columns = read("a,note,b,label\n1,,2,x\n3,,4,y\n")
    assert graph.features.tolist() == [[1, 2], [3, 4]]
    assert read("b,a\n6,5\n", columns=columns)[0].features.tolist() == [[5, 6]]


def test_new_rows_follow_the_old_encoding(read):
    _, columns = read(CLEAN)
    graph, _ = read("Colour,other,size\nred,x,7\ngreen,x,8\n", columns=columns)
    assert graph.features.tolist() == [[7, 0, 1], [8, 0, 0]]
    with pytest.raises(InputError, match="'colour' is missing"):
        read("size,other\n7,x\n", columns=columns)


def test_points_that_may_mark_thousands_are_not_guessed(tmp_path):
    def read(*prices):
        (tmp_path / "t.csv").write_text("price;label\n" + "".join(f"{p};a\n" for p in prices))
        return read_feature_table(tmp_path / "t.csv", Reading())[0].features[:, 0].tolist()

    with pytest.raises(InputError, match=r"line 3, column 'price'.*thousands"):
        read("850", "1.723", "2.104", "1.950")
    assert read("850", "1.723", "2.104", "1.95") == [850, 1.723, 2.104, 1.95]


def values_of(read, cells, **options):
    rows = "".join(f"{cell};{row % 3};a\n" for row, cell in enumerate(cells))
    return read(f"value;other;label\n{rows}", **options)[0].features[:, 0]


@pytest.mark.parametrize(
    "cells",
    [
        ["1970-01-02", "", "1970-01-31"],
        ["1970-01-02T00:00Z", "NA", "1970-01-31T01:00+01:00"],
        ["02.01.1970", "", "31.01.1970"],
        ["1/2/1970", "", "1/31/1970"],
        ["2/1/1970", "", "31/1/1970"],
    ],
)
def test_dates_are_numbers(read, cells):
    np.testing.assert_equal(values_of(read, cells) / 86_400, [1, np.nan, 30])


def test_dates_that_read_two_ways_are_not_guessed(read):
    cells = ["1/2/1970", "3/4/1970"] * 2
    assert column_of(read, "day", cells).categories == cells[:2]
    with pytest.raises(InputError, match=r"line 2, column 'value'.*the day or the month first"):
        values_of(read, cells, columns=[Column("value")])


def test_percentages_are_shares_if_all_are_marked(read):
    assert values_of(read, ["50%", "12,5 %", "100%"]).tolist() == [0.5, 0.125, 1]
    with pytest.raises(InputError, match="line 2, column 'value': '50%' is not a plain number"):
        values_of(read, ["50%", "12", "100"])
