"""Tokens and their cost. What is not known stays None."""

from collections.abc import Iterable, Mapping

from msgspec import Struct
from msgspec.structs import astuple


class Usage(Struct, frozen=True):
    input_tokens: int | None = None  # all of them, the cached ones included
    cached_tokens: int | None = None
    output_tokens: int | None = None
    cost_usd: float | None = None


ByModel = dict[str, Usage]


def total(parts: Iterable[Usage]) -> Usage:
    """Add up usage, skipping parts that are wholly empty.

    If any other part lacks a figure, the total of that figure is unknown too.
    """
    rows = [astuple(part) for part in parts if part != Usage()]
    columns = zip(*rows, strict=True)
    return Usage(*(None if None in column else round(sum(column), 8) for column in columns))


def total_by_model(parts: Iterable[Mapping[str, Usage]]) -> ByModel:
    totals: ByModel = {}
    for part in parts:
        for model, usage in part.items():
            totals[model] = total([totals.get(model, Usage()), usage])
    return totals
