"""Bring what earlier formats stored into today's form, as it is read."""

import json

import numpy as np

from graphopt.common.arrays import Arrays, join, part
from graphopt.envs.annotation.marginals import fit_marginal


def migrated_annotator(arrays: Arrays) -> Arrays:
    """Return an export's annotator. Format 3 stored quantiles where there are now histograms.

    Some of those were real values, which the histograms that are fitted to them do not give back.
    """
    columns = json.loads(arrays["columns"].tobytes()) if "columns" in arrays else []
    quantiles = {"weights/marginal": arrays.get("weights/quantiles")}
    for place, column in enumerate(columns):
        values, decimals = arrays.get(f"strata/{place}/quantiles"), column.get("decimals")
        is_rounded = values is not None and decimals is not None
        quantiles[f"strata/{place}/marginal"] = np.round(values, decimals) if is_rounded else values
    if "unit" in (times := part(arrays, "times")):
        unit = times["unit"][0]
        for name in ("first", "lags"):
            quantiles[f"times/{name}"] = (
                (times[name] / unit).round() * unit if unit else times[name]
            )
    fitted = {name: fit_marginal(one) for name, one in quantiles.items() if one is not None}
    outdated = ("/quantiles", "times/first", "times/lags", "times/last", "times/unit")
    kept = {name: array for name, array in arrays.items() if not name.endswith(outdated)}
    return {"orders": np.empty((0, 3), np.int64)} | kept | join(**fitted)
