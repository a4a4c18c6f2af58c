"""Everything that the page's script needs, as JSON that fits the bytes left in the file."""

import numpy as np
from markupsafe import Markup
from scipy.sparse import csr_array

from mrbfa.core.arrays import Int64Array
from mrbfa.core.context import Side
from mrbfa.narrative.data_loss import describe_data_loss
from mrbfa.narrative.evidence import MEASURE_DESCRIPTIONS
from mrbfa.narrative.titles import get_factor_titles
from mrbfa.report.payload.encoding import (
    encode_integer_rows,
    encode_integers,
    encode_json,
    encode_set,
    encode_sets,
    measure_json,
)
from mrbfa.report.payload.relations import Json, LinkPanelBuilder
from mrbfa.report.payload.roles import build_roles
from mrbfa.report.profiles import rank_attributes
from mrbfa.report.selection import PageSelection
from mrbfa.results.model import Analysis, TableResult
from mrbfa.results.profiles import Profile

SIDES: tuple[Side, Side] = ("object", "attribute")
MAX_PROFILE_ATTRIBUTES = 200
PRIORITY_MEMBERS = 10  # of each factor, kept before the other items of a side that does not fit


def build_payload(analysis: Analysis, selection: PageSelection, byte_limit: int) -> Markup:
    """Return the JSON for the part of `analysis` in `selection`.

    Names and memberships take whatever the panels leave of `byte_limit`.
    """
    panels, shows_objects = LinkPanelBuilder(analysis, selection), analysis.spec.report.names
    tables = {name: _build_table(t, selection) for name, t in analysis.tables.items()}
    for name, table in analysis.tables.items():
        priority_objects = panels.priority_items[name, "object"]
        tables[name] |= build_roles(analysis, table, selection.factors[name], priority_objects)
    payload = {
        "showsObjects": shows_objects,
        "measures": MEASURE_DESCRIPTIONS,
        "tables": list(tables.values()),
        "findings": [panels.build_finding(index) for index in range(len(selection.findings))],
        "losses": list(map(describe_data_loss, selection.losses)),
        "relations": list(map(panels.build_relation, analysis.relations.values())),
        "memberSets": list(panels.member_sets),
        "joins": [
            {"name": name, "tables": join.tables, "relations": join.relations}
            | {"rows": selection.join_rows[name]}
            for name, join in analysis.joins.items()
        ],
    }
    byte_limit -= measure_json(payload)
    # Small sides come first, and pass on the bytes that they do not need.
    sides = [(table, side) for table in analysis.tables.values() for side in SIDES]
    sides.sort(key=lambda entry: _estimate_side_size(*entry))
    for index, (table, side) in enumerate(sides):
        quota = byte_limit // (len(sides) - index) if side == "attribute" or shows_objects else 0
        sets = table.factors.get_sides(side)[selection.factors[table.name]]
        items = _fit_items(table, side, sets, panels.priority_items[table.name, side], quota)
        tables[table.name][side] |= items
        byte_limit -= measure_json(items)
    return encode_json(payload)


def _estimate_side_size(table: TableResult, side: Side) -> int:
    return len(table.context.get_names(side)) + int(table.factors.get_sides(side).nnz)


def _build_table(table: TableResult, selection: PageSelection) -> Json:
    factors, titles = table.factors, get_factor_titles(table)
    selected, profiles = selection.factors[table.name], selection.profiles[table.name]
    sides: Json = {
        side: {
            "count": len(table.context.get_names(side)),
            "sizes": np.diff(factors.get_sides(side).indptr)[selected].tolist(),
        }
        for side in SIDES
    }
    return sides | {
        "name": table.name,
        "factorCount": len(factors),
        "factors": encode_set(selected),
        "numbers": encode_integers(table.numbers[selected]),
        "titles": [titles[factor] for factor in selected.tolist()],
        "gains": factors.gains[selected].tolist(),
        "guidedCount": factors.guided_count,
        "grades": table.context.grades if factors.steps > 1 else (),
        "hasSource": table.settings is not None,
        "profiles": [_encode_profile(table, *entry) for entry in enumerate(profiles)],
    }


def _encode_profile(table: TableResult, factor: int, profile: Profile) -> Json:
    """Return the shares, in thousandths, of the intent and the most distinctive attributes."""
    ranked = rank_attributes(profile, table.context.shape[1])
    is_listed = np.isin(ranked, table.factors.get_members(factor, "attribute"))
    is_listed[:MAX_PROFILE_ATTRIBUTES] = True
    attributes = ranked[is_listed]
    return {"attributes": encode_integers(attributes)} | {
        name: encode_integers(np.round(1000 * shares[attributes]).astype(np.int64))
        for name, shares in profile._asdict().items()
    }


def _fit_items(
    table: TableResult, side: Side, sets: csr_array, priority_items: set[int], byte_limit: int
) -> Json:
    """Return all names of `side` with their memberships in `sets`, or as many as fit."""
    total_count = sets.shape[1]
    # A name takes four bytes or more, and a membership a character or a bit.
    min_bytes = 4 * total_count + int(np.minimum(np.diff(sets.indptr), total_count // 6).sum())
    count = total_count
    if min_bytes > byte_limit:
        count = max(byte_limit, 0) * total_count // max(min_bytes, 1) // 2
    while True:
        items = _encode_items(table, side, sets, _select_items(sets, priority_items, count))
        if (size := measure_json(items)) <= byte_limit or not count:
            return items
        count = min(count * byte_limit // size, count - 1) * 19 // 20


def _select_items(sets: csr_array, priority_items: set[int], count: int) -> Int64Array:
    """Return `count` items: `priority_items`, each factor's first members, then any others."""
    if count == sets.shape[1]:
        return np.arange(count)
    ranks = np.full(sets.shape[1], PRIORITY_MEMBERS, np.int8)
    for rank in reversed(range(PRIORITY_MEMBERS)):
        ranks[sets.indices[sets.indptr[:-1][np.diff(sets.indptr) > rank] + rank]] = rank
    ranks[list(priority_items)] = -1
    return np.sort(np.argsort(ranks, kind="stable")[:count])


def _encode_items(table: TableResult, side: Side, sets: csr_array, items: Int64Array) -> Json:
    names, labels = table.context.get_names(side), table.context.get_labels(side)
    sets = sets[:, items] if len(items) < sets.shape[1] else sets
    return {
        "indices": encode_set(items) if len(items) < len(names) else None,
        "labels": [labels[index] for index in items.tolist()],
        "names": [names[index] for index in items.tolist()] if names != labels else None,
        "sets": encode_sets(sets),
        "levels": encode_integer_rows(sets.data, sets.indptr) if table.factors.steps > 1 else None,
    }
