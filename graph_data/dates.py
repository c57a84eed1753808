"""Parse and format dates."""

import re
from collections.abc import Callable
from contextlib import suppress

import numpy as np
import pandas as pd

from graphopt.common.errors import InputError
from graphopt.graph_data.numbers import is_missing_value

EPOCH = pd.Timestamp(0, tz="UTC").as_unit("s")
"""It is in seconds, because differences in nanoseconds overflow outside the years 1677 to 2262."""
MEAN_MONTH = 2_629_746
ISO_DATE = "Write dates like 2024-03-31 or 2024-03-31 14:05"
MONTH = r"(jan|feb|ma[ry]|apr|ju[nl]|aug|sep|oct|nov|dec)[a-z]*\.?"
WEEKDAY = r"(mon|tue|wed|thu|fri|sat|sun)[a-z]*\W+"
DATE = (
    rf"(?i)({WEEKDAY})?(\d{{1,4}}[-/]\d\d?[-/]\d\d(\d\d)?|\d{{4}}[-/.]\d\d?[-/.]\d\d?"
    rf"|\d\d?\.\d\d?\.\d\d(\d\d)?|(\d+\w*[ /.-]+)?{MONTH}[ /-]\d[\w ,/-]*)([ T,]+\d\d?:.*)?"
)
"""Matches a date, with or without a time of day."""
CLOCK = r"(?:(?<=\d)t|\bat )?(?<!\d)(\d\d?:\d\d[\d:.]*(?: ?[ap]m)?(?: ?z\b)?(?: ?[-+]\d\d:?\d*)?)"
LAYOUTS = ("%d %m %Y", "%d %m %y", "%m %d %Y", "%m %d %y", "%Y %m %d", "%Y %m", "%Y %b %d")
WORDED_LAYOUTS = ("%d %b %Y", "%d %b %y", "%b %d %Y", "%b %d %y", "%b %Y")

Error = Callable[[int, str], InputError]


def parse_dates(text: pd.Series, error: Error) -> np.ndarray:
    """Parse `text` as `parse_timestamps` does, and return seconds since 1970."""
    return (parse_timestamps(text, error) - EPOCH).dt.total_seconds().to_numpy(float)


def seconds_of(cells: pd.Series) -> np.ndarray | None:
    """Return a column of dates as seconds since 1970, or None if it holds anything else."""
    text = cells.astype(str)
    text = text[~is_missing_value(text)]
    if len(text) and text.iloc[:1].str.fullmatch(DATE).all():
        with suppress(InputError):
            seconds = parse_dates(text, lambda row, problem: InputError(problem))
            return pd.Series(seconds, text.index).reindex(cells.index).to_numpy()
    return None


def parse_timestamps(text: pd.Series, error: Error) -> pd.Series:
    """Parse dates of one format, in UTC. A bad or ambiguous one raises `error(row, why)`."""
    moments = _parse_format(text, "ISO8601")
    if moments.notna().all() and text.str.match(r"\d{4}").all():
        return moments
    plain = text.astype(object).str.normalize("NFKC").str.lower()
    plain = plain.str.replace(r" ?(utc|gmt)", "", regex=True)
    clocks = "1970-01-01 " + plain.str.extract(CLOCK)[0].fillna("0:00").str.upper()
    since_midnight = _parse_format(clocks, "mixed") - EPOCH
    codes, days = pd.factorize(plain.str.replace(CLOCK, " ", regex=True))
    days = pd.Series(np.array([*map(_normalise_day, days)])[codes], text.index)
    # With full stops, the day always comes before the month.
    layouts = LAYOUTS[:2] if re.match(r"\d\d?\. ?\d", plain.iloc[0]) else LAYOUTS + WORDED_LAYOUTS
    readings = [_parse_format(days, layout) + since_midnight for layout in layouts]
    whole = [one for one in readings if one.notna().all()]
    if not whole:
        row = text.index[max(int(one.isna().argmax()) for one in readings)]
        raise error(row, f"the time {text[row]!r} cannot be read. {ISO_DATE}, in one format.")
    for row in text.index[whole[0] != whole[-1]][:1]:
        raise error(row, f"{text[row]!r} may have the day or the month first. {ISO_DATE}.")
    other = _parse_format(days, "%y %m %d") + since_midnight
    if other.notna().all() and other.max() - other.min() < whole[0].max() - whole[0].min():
        raise error(text.index[0], f"{text.iloc[0]!r} may have the year first. {ISO_DATE}.")
    return whole[0]


def iso_dates(seconds: np.ndarray) -> np.ndarray:
    """Format `seconds` since 1970 as ISO dates in UTC, at the coarsest unit that loses nothing."""
    moments = (1e6 * seconds).round().astype("datetime64[us]")
    units = ("D", "s", "ms", "us")
    unit = next(u for u in units if (moments.astype(f"datetime64[{u}]") == moments).all())
    return np.datetime_as_string(moments, unit).astype(object)  # type: ignore


def months_between(seconds: np.ndarray) -> int:
    """Return the dates' step in months (3 for quarters), or 0 unless each begins a month."""
    months = seconds.astype("datetime64[s]").astype("datetime64[M]")
    is_monthly = (months.astype("datetime64[s]").astype(np.int64) == seconds).all()
    return int(np.gcd.reduce([*np.unique(months.astype(np.int64)), 12])) * bool(is_monthly)


def at_nearest_months(seconds: np.ndarray, step: int) -> np.ndarray:
    """Round dates to a multiple of `step` months. NaN stays NaN, and step 0 changes nothing."""
    if not step:
        return seconds
    months = (np.nan_to_num(seconds) / (step * MEAN_MONTH)).round().astype(np.int64) * step
    rounded = months.astype("datetime64[M]").astype("datetime64[s]").astype(np.int64)
    return np.where(np.isnan(seconds), np.nan, rounded)


def _parse_format(text: pd.Series, layout: str) -> pd.Series:
    return pd.to_datetime(text, format=layout, errors="coerce", utc=True)


def _normalise_day(day: str) -> str:
    """Turn `sunday, march 31st, 2024` into `mar 31 2024`."""
    day = re.sub(rf"^{WEEKDAY}|(?<=\d)(st|nd|rd|th)\b", "", day)
    return " ".join(re.findall(r"[^\W\d]+|\d+", re.sub(MONTH, r"\1", day)))
