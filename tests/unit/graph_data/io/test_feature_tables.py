from itertools import pairwise

import numpy as np
import pandas as pd
import pytest

from graphopt.common.errors import InputError
from graphopt.graph_data.io.feature_columns import Column, ReadOptions
from graphopt.graph_data.io.feature_tables import read_feature_table
from graphopt.graph_data.text import text_tokens

CLEAN = "id,size,colour,label\n007,1.5,red,a\nb,2,blue,\nc,-3,red,b\nd,4e1,blue,a\n"


@pytest.fixture
def read(tmp_path):
    def from_text(text, **options):
        (tmp_path / "rows.csv").write_text(text)
        return read_feature_table(tmp_path / "rows.csv", ReadOptions(**options))[:2]

    return from_text


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        CLEAN.replace(",", ";").replace("1.5", "1,5"),
        "Survey of 2024\n\n" + CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("label", "Label").replace("c,-3,red", "c,\N{MINUS SIGN}3, RED"),
        CLEAN.replace("id,", ","),
        CLEAN.replace("red,b", "red.,b"),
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
        ("b,2,", "b,inf,", "line 3: in the column 'size', the value is infinite"),
        ("b,2,", "b,two,", "line 3: in the column 'size', 'two' is not a plain number"),
        ("1.5", '"1,500"', "line 2: in the column 'size', '1,500' is not a plain number"),
        ("c,", "b,", "line 4: the id 'b' is used twice"),
        ("label", "lable", "no column 'label'.*--label lable"),
        ("007,1.5,red,a", "-,-,,-", "line 2: this row has no values"),
        ("colour", "size", "'size' occurs twice"),
    ],
)
def test_bad_cells_are_named(read, old, new, message):
    with pytest.raises(InputError, match=message):
        read(CLEAN.replace(old, new))


@pytest.mark.parametrize("blank", ["", "NA", "?", "-", "#DIV/0!"])
def test_blank_cells_are_accepted(read, blank):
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
        return read_feature_table(tmp_path / "t.csv", ReadOptions())[0].features[:, 0].tolist()

    with pytest.raises(InputError, match=r"line 3: in the column 'price'.*thousands"):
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


def test_months_are_dates(read):
    assert (values_of(read, ["1970-01", "1970-02"]) / 86_400).tolist() == [0, 31]


def test_ambiguous_dates_are_not_guessed(read):
    cells = ["1/2/1970", "3/4/1970"] * 2
    assert column_of(read, "day", cells, categorical=["day"]).categories == cells[:2]
    with pytest.raises(
        InputError, match=r"line 2: in the column 'value'.*the day or the month first"
    ):
        values_of(read, cells)


def test_percentages_are_shares_if_all_are_marked(read):
    assert values_of(read, ["50%", "12,5 %", "100%"]).tolist() == [0.5, 0.125, 1]
    with pytest.raises(
        InputError, match="line 2: in the column 'value', '50%' is not a plain number"
    ):
        values_of(read, ["50%", "12", "100"])


@pytest.mark.parametrize(
    "cells",
    [
        ["$1,200", "-", "$35"],
        ["1,200.00", "#DIV/0!", "35"],
        ["1.200,0", "n/a", "35,0"],
        ["1 200 kg", "", "35 kg"],
    ],
)
def test_numbers_are_read_as_people_write_them(read, cells):
    np.testing.assert_equal(values_of(read, cells * 4), [1200, np.nan, 35] * 4)


@pytest.mark.parametrize(
    "cells",
    [
        [f"{row} {'kg' if row % 2 else 'g'}" for row in range(20)],
        [f"R$ {row}.50" for row in range(20)],
        [f"{row}.5k" for row in range(20)],
        [*(f"2024-01-{day:02}" for day in range(1, 20)), "soon"],
    ],
)
def test_unreadable_amounts_and_dates_are_neither_categories_nor_left_out(read, cells):
    with pytest.raises(InputError, match=r"line \d+: in the column 'value'"):
        values_of(read, cells)


def test_each_of_many_categories_has_a_feature(read):
    shops = [f"s{row % 200}" for row in range(600)]
    assert column_of(read, "shop", shops).categories == sorted(set(shops))


def test_thousands_of_categories_are_sparse_and_come_after_the_plain_columns():
    shops = [f"s{row % 3000}" for row in range(6000)]
    frame = pd.DataFrame({"shop": shops, "size": 0.5, "label": "a"})
    rows, columns, _ = read_feature_table(frame, ReadOptions())
    assert [(column.kind, column.width) for column in columns] == [("codes", 3000), ("plain", 1)]
    assert rows.features.nnz == 12_000 and rows.features[[0]].toarray()[0, :2].tolist() == [0.5, 1]


WORDS = [
    "red",
    "blue",
    "green",
    "small",
    "large",
    "old",
    "new",
    "soft",
    "warm",
    "plain",
    "wool",
    "silk",
    "shirt",
    "coat",
    "sock",
    "hat",
]


def phrases(words, glue, count=120):
    rng = np.random.default_rng(0)
    return [glue.join(rng.choice(WORDS, rng.choice(words), replace=False)) for _ in range(count)]


def in_ideographs(phrase):
    return "".join(chr(0x4E00 + WORDS.index(word)) for word in phrase.split())


@pytest.mark.parametrize(
    ("cells", "kind"),
    [
        (phrases([4, 9], " "), "text"),
        (phrases([2], " "), "text"),
        ([f"{a}, and {b}." for a, b in pairwise(phrases([5], " "))], "text"),
        ([*map(in_ideographs, phrases([6], " "))], "text"),
        (phrases([1, 2, 3], "|"), "list"),
        (phrases([1, 3], "; "), "list"),
        (phrases([2, 3], ", "), "list"),
        ([f"{row % 7}|{row % 5}" if row % 3 == 0 else str(row % 7) for row in range(120)], "list"),
        ([f"{phrase} | Acme" for phrase in phrases([4], " ")], "text"),
        ([f"{row % 7},{row % 5},{row % 3}" for row in range(120)], "list"),
        (["a", "a|b", "a|c"] * 40, "list"),
        (["married, spouse absent", "never been married"] * 60, "plain"),
    ],
)
def test_text_and_lists_are_recognised(cells, kind):
    frame = pd.DataFrame({"value": cells, "label": "a"})
    (column,) = read_feature_table(frame, ReadOptions())[1]
    assert column.kind == kind and column.width


@pytest.mark.parametrize(
    "cells",
    [
        [f"Sample of case {row}" for row in range(60)],
        [f"ID {row * 7919**9:x}-{row * 7907**3:x}" for row in range(1, 60)],
        [f"{row * 7919**9:x}" for row in range(1, 60)],
        [f"https://example.org/{'/'.join(text.split())}" for text in phrases([4], " ")],
    ],
)
def test_identifiers_are_not_text(cells):
    frame = pd.DataFrame({"value": cells, "size": 0.5, "label": "a"})
    assert read_feature_table(frame, ReadOptions())[1][0].width == 0


def test_new_texts_and_lists_are_encoded_as_in_training_however_they_are_typed():
    frame = pd.DataFrame({"note": phrases([6], " "), "tags": phrases([2, 3], "|"), "label": "a"})
    rows, columns, _ = read_feature_table(frame, ReadOptions())
    tags = [", ".join(cell.title().split("|")[::-1]) for cell in frame["tags"][:3]]
    new = pd.DataFrame({"Tags": tags, "note": frame["note"][:3].str.upper() + "!"})
    again = read_feature_table(new, ReadOptions(columns=columns))[0]
    assert np.array_equal(again.features.toarray(), rows.features[:3].toarray())


def test_a_code_is_the_same_category_however_it_was_saved(read):
    _, columns = read("zip,label\n007,a\n007,a\n12,b\n12,b\n", categorical=["zip"])
    new = pd.DataFrame({"zip": [7.0, 12.0]})
    rows = read_feature_table(new, ReadOptions(columns=columns))[0]
    assert columns[0].categories == ["12", "7"] and rows.features.tolist() == [[0, 1], [1, 0]]


@pytest.fixture
def encode_again(read):
    def encode(old, new, **options):
        columns = [column_of(read, "value", old)]
        return values_of(read, new, columns=columns, **options)

    return encode


SHARES = [f"{share}%" for share in (20, 35, 50, 75, 90)] * 2
GRAMS = [1400.5, 1750, 1900, 2260] * 2


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        (SHARES, [75.5], "plain numbers, but in training they were percentages"),
        (GRAMS, ["15%"], "percentages, but in training they were plain numbers"),
        (SHARES, [""] * 5, "is blank in 5 of 5 rows"),
        (SHARES, ["50%", *["NA"] * 19], "is blank in 19 of 20 rows"),
        (["2024-03-31", "2024-04-02"], [45382], "in training they were dates"),
        (["3 kg", "5 kg"], ["4 lb"], "in lb, but in training they were in kg"),
        (["3kg", "5kg"], ["4lb"], "in lb"),
        (["$3", "$5"], ["€4"], "in €"),
        (GRAMS, [1.4, 1.8, 1.9, 2.0, 2.2], "the unit seems to differ"),
        ([0.2, 0.5, 0.9], [20, 35, 50, 75, 90], "the unit seems to differ"),
        (GRAMS, ["light", "heavy"], "'light' is not a plain number"),
        (["north", "south"] * 3, [1, 2] * 3, "none of the values seen in training"),
    ],
)
def test_a_column_that_changed_its_kind_or_unit_is_named(encode_again, old, new, message):
    with pytest.raises(InputError, match=f"column 'value'.*{message}"):
        encode_again(old, new)


def test_ordinary_differences_from_training_are_accepted(encode_again):
    assert encode_again(["$3", "$5"], [4]).tolist() == [4]
    assert encode_again(GRAMS, [90_000]).tolist() == [90_000]
    assert np.isnan(encode_again(GRAMS, [""])).all()
    assert np.isnan(encode_again([1.5, 2.5, *[""] * 30], [""] * 20)).all()
    assert np.isnan(encode_again(GRAMS, [""] * 20, fill_missing=True)).all()
    assert encode_again(["1970-01-01", "1970-01-02"], ["Jan 31, 1970"] * 5)[0] == 30 * 86_400


def test_columns_stored_without_a_profile_are_encoded_as_they_were():
    columns = [Column("id"), Column("split", ["na", "x"]), Column("zip", ["10.0"])]
    new = pd.DataFrame({"id": [5, 5], "split": ["NA", "?"], "zip": [10.0, 11.0]})
    rows = read_feature_table(new, ReadOptions(columns=columns))[0]
    assert rows.features.tolist() == [[5, 1, 0, 1], [5, 0, 0, 0]] and list(rows.ids) == [0, 1]


@pytest.mark.parametrize(
    ("text", "label"),
    [
        ("1,5.13,4.87\n2,8.10,7.46\n1,3.73,4.38\n", "1"),
        ("3,5.13,4.87\n2,8.10,7.46\n1,3.73,4.38\n", "1"),
        ("r0,5.1,red,oak\nr1,4.9,red,elm\nr2,4.7,blue,oak\n", "oak"),
        ("5.1,3.5,oak\n4.9,3.0,elm\n4.7,3.2,oak\n", "3"),
    ],
)
def test_a_row_of_data_is_not_taken_as_the_header(read, text, label):
    with pytest.raises(InputError, match="no header"):
        read(text, label=label)


@pytest.mark.parametrize(
    ("header", "label"), [("0,1,2", "2"), ("400,402,class", None), ("size,mass,1", "1")]
)
def test_a_header_may_hold_numbers(read, header, label):
    rows, _ = read(f"{header}\n5.1,3.5,2\n4.9,3.0,1\n4.7,3.2,2\n", label=label)
    assert list(rows.labels) == ["2", "1", "2"]


def test_emoji_and_vowel_signs_are_kept():
    word, emoji = "\N{DEVANAGARI LETTER MA}\N{DEVANAGARI VOWEL SIGN E}", "\N{THUMBS UP SIGN}"
    assert text_tokens(f"{word}{emoji}")[:2] == [word, emoji]
