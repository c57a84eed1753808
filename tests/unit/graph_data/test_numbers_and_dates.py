import numpy as np
import pandas as pd
import pytest

from graphopt.common.errors import InputError
from graphopt.graph_data.dates import parse_timestamps
from graphopt.graph_data.numbers import parse_numbers

NAN = float("nan")


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        ("1.5|2|-3e2", [1.5, 2, -300]),
        ("1.5|-|NA|#DIV/0!||$ -", [1.5, NAN, NAN, NAN, NAN, NAN]),
        ("1,200|3.25", [1200, 3.25]),
        ("1,200|3,25", [1.2, 3.25]),
        ("1,200|700", [NAN, 700]),
        ("$1,200|700|($5)", [1200, 700, -5]),
        ("1.234,5 €|1.200 €", [1234.5, 1200]),
        ("1\N{NO-BREAK SPACE}234,5|\N{MINUS SIGN}2", [1234.5, -2]),
        ("1'234.5|12,34,567", [1234.5, 1234567]),
        ("850|1.723|2.104|3.000", [850, NAN, NAN, NAN]),
        ("1.723|2.104|3.000", [1.723, 2.104, 3]),
        ("45%|2.5 %|", [0.45, 0.025, NAN]),
        ("45%|30", [NAN, 30]),
        ("4 kg|5.5 kg", [4, 5.5]),
        ("4 kg|5 lb|6", [NAN, NAN, 6]),
        ("$4|€5", [NAN, NAN]),
        ("a|b", [NAN, NAN]),
        ("|", [NAN, NAN]),
    ],
)
def test_the_number_format_is_inferred_from_the_whole_column(cells, expected):
    np.testing.assert_allclose(parse_numbers(pd.Series(cells.split("|"))), expected)


def moments(*cells):
    return parse_timestamps(pd.Series(cells), lambda row, problem: InputError(f"{row}: {problem}"))


@pytest.mark.parametrize(
    "cell",
    [
        "2024-03-31 13:05:00 UTC",
        "2024-03-31T15:05+02:00",
        "2024-03-31 15:05:00 GMT+02:00",
        "2024-03-31 1:05 pm",
        "3/31/2024 1:05 PM",
        "3/31/24 1:05:00\N{NARROW NO-BREAK SPACE}PM",
        "31/03/24 13:05",
        "31.03.2024, 13:05",
        "2024/3/31 13:05",
        "31-Mar-24 13:05",
        "31MAR2024:13:05:00",
        "Sunday, March 31st, 2024 at 1:05 PM",
        "Sun, 31 Mar 2024 13:05:00 GMT",
        "Sun Mar 31 13:05:00 +0000 2024",
        "31/Mar/2024:06:05:00 -0700",
    ],
)
def test_date_formats_give_the_same_timestamp(cell):
    assert moments(cell)[0] == pd.Timestamp("2024-03-31 13:05", tz="UTC")


@pytest.mark.parametrize("cells", [("3/31/24", "4/1/24"), ("31-Mar-24", "1-Apr-24")])
def test_one_unambiguous_date_decides_the_day_and_month_order(cells):
    assert moments(*cells).dt.strftime("%F").tolist() == ["2024-03-31", "2024-04-01"]


@pytest.mark.parametrize(
    ("cells", "message"),
    [
        (("1/1/24", "3/4/24"), "1: '3/4/24' may have the day or the month first"),
        (("24-03-31", "24-04-01"), "may have the year first"),
        (("3/31/24", "31/3/24"), "1: the time '31/3/24' cannot be read"),
        (("2024-03-31 13:05 EST",), "cannot be read"),
        (("13:05",), "cannot be read"),
    ],
)
def test_an_ambiguous_date_is_refused_with_the_cause(cells, message):
    with pytest.raises(InputError, match=message):
        moments(*cells)
