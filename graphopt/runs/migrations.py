"""Bring what earlier formats stored into today's form, as it is read."""

import json
from collections.abc import Mapping
from typing import Any

import numpy as np

from graphopt.common.arrays import Arrays, join, part
from graphopt.envs.annotation.marginals import fit_marginal


def migrated_settings(stored: Mapping[str, Any]) -> dict[str, Any]:
    """Return the settings of a run, or the record of a job or sweep, under today's names."""
    values = dict(stored)
    if values.get("process") == "sampled_edge":  # The preset `paper` of formats 2 and 3.
        values |= {"process": "single_edge", "draw_ends": True, "freeze_encoder": True}
    return values


def resumed_preset(preset: str, begun: Mapping[str, Any]) -> str:
    """Return the preset with which a job goes on. In format 1, `paper` meant `published`."""
    was_published = begun.get("process") == "single_edge" and "draw_ends" not in begun
    return "published" if was_published and preset.lower() == "paper" else preset


def migrated_annotator(arrays: Arrays) -> Arrays:
    """Return an export's annotator. Format 3 stored quantiles where there are now histograms.

    Some of those were real values, which the histograms that are fitted to them do not give back.
    """
    columns = json.loads(arrays["columns"].tobytes()) if "columns" in arrays else []
    quantiles = {
        name.replace("quantiles", "marginal"): values
        for name, values in arrays.items()
        if name.endswith("/quantiles")
    }
    for place, column in enumerate(columns):
        if (decimals := column.get("decimals")) is not None:
            name = f"strata/{place}/marginal"
            quantiles[name] = quantiles[name].round(decimals)
    if "unit" in (times := part(arrays, "times")):
        unit, arrays = times["unit"][0], arrays | {"times/months": np.zeros(1, np.int64)}
        for name in ("first", "lags"):
            values = times[name]
            quantiles[f"times/{name}"] = (values / unit).round() * unit if unit else values
    fitted = {name: fit_marginal(values) for name, values in quantiles.items()}
    outdated = ("/quantiles", "times/first", "times/lags", "times/last", "times/unit")
    kept = {name: array for name, array in arrays.items() if not name.endswith(outdated)}
    return {"orders": np.empty((0, 3), np.int64)} | kept | join(**fitted)
