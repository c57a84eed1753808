"""The values that a sweep may try for each setting. Reading a space needs no Ray."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

from graphopt.common.errors import InputError

FORMS = "a list such as [5, 10], a range such as {low: 0.1, high: 10, log: true}, or one value"


@dataclass(frozen=True)
class Choice:
    """A list of values to choose from."""

    values: list[Any]

    def __contains__(self, value: Any) -> bool:
        return value in self.values

    def domain(self) -> Any:
        """Return the equivalent Ray Tune domain."""
        from ray import tune

        return tune.choice(self.values)


@dataclass(frozen=True)
class Range:
    """An inclusive range. It holds only integers if its ends are integers."""

    low: float
    high: float
    log: bool = False

    def __contains__(self, value: Any) -> bool:
        return isinstance(value, int | float) and self.low <= value <= self.high

    def domain(self) -> Any:
        """Return the equivalent Ray Tune domain."""
        from ray import tune

        if isinstance(self.low, int):
            return (tune.lograndint if self.log else tune.randint)(self.low, self.high + 1)
        return (tune.loguniform if self.log else tune.uniform)(self.low, self.high)


Space = dict[str, Choice | Range]


def parse_space(entries: Mapping[str, Any], validate: Callable[[str, Any], Any]) -> Space:
    """Parse a search space from YAML data, or raise `InputError`.

    `validate(name, value)` returns the value as its setting's type, or raises `InputError`.
    """
    if not entries:
        raise InputError(f"There is no setting to sweep. Give each one {FORMS}.")
    space: Space = {}
    for written, entry in entries.items():
        name = str(written).strip().lower().replace("-", "_")
        if isinstance(entry, Mapping):
            space[name] = _range(name, entry, validate)
            continue
        values = entry if isinstance(entry, list) else [entry]
        if not values:
            raise InputError(f"{name} has no values. Give it {FORMS}.")
        space[name] = Choice(list(dict.fromkeys(validate(name, value) for value in values)))
    return space


def _range(name: str, entry: Mapping[str, Any], validate: Callable[[str, Any], Any]) -> Range:
    log = entry.get("log", False)
    if set(entry) - {"log"} != {"low", "high"} or not isinstance(log, bool):
        raise InputError(f"{name} is {dict(entry)}. Give it {FORMS}.")
    low, high = validate(name, entry["low"]), validate(name, entry["high"])
    if type(low) not in (int, float) or not low < high:
        raise InputError(f"The range of {name} needs two numbers, with low below high.")
    if log and low <= 0:
        raise InputError(f"The range of {name} is logarithmic, so low must be above 0.")
    return Range(low, high, log)
