"""The `adjust_for` and `cluster_by` keys, for objects that are not independent."""

from collections.abc import Iterator

from mrbfa.inference.column_profile import ColumnProfile
from mrbfa.inference.headings import (
    LOCATION_NOUNS,
    SOCIAL_GROUP_NOUNS,
    get_entity_name,
    get_stem,
)
from mrbfa.inference.plan import DraftPlan, TableSide
from mrbfa.inference.roles import TableProfile
from mrbfa.inference.scales import MAX_NOMINAL_VALUES
from mrbfa.inference.spec_node import SpecNode

MIN_CLUSTER_COUNT = 20  # clusters are the units of a test, so a few have no power
MIN_MEAN_CLUSTER_SIZE = 1.2
MIN_MEAN_STRATUM_SIZE = 10
MIN_LOCATION_COUNT = 10  # fewer locations are more useful as attributes

_REGION_NOUNS = frozenset(("country", "state", "region", "province", "county", "market"))


def add_grouping_keys(plan: DraftPlan, tested_relations: list[SpecNode]) -> None:
    """Add the keys, or comments that offer them, to the records tables of `tested_relations`."""
    relations = [node for node in tested_relations if node in plan.endpoints]
    for node in relations:
        _adjust_for_shared_columns(plan, *plan.endpoints[node])
    sides = (side for node in relations for side in plan.endpoints[node])
    for name in dict.fromkeys(side.table for side in sides if side.side == "object"):
        if profile := plan.profiles.get(name):
            _add_own_keys(plan.get_table(name), profile)
            _suggest_missing_keys(plan.get_table(name))


def _list_grouping_columns(profile: TableProfile) -> Iterator[tuple[str, ColumnProfile]]:
    """Yield each column whose values repeat, with the last word of its entity name."""
    headings = [column.heading.casefold() for column in profile.table.columns]
    for column in profile.data_columns:
        is_label = column.data_type == "text" or column.is_code
        is_repeated = 1 < column.distinct_count <= column.known_count / MIN_MEAN_CLUSTER_SIZE
        if is_label and is_repeated and headings.count(column.heading.casefold()) == 1:
            words = get_entity_name(column.heading).split()
            # A family with a name is more often one of plants or products than of people.
            if 0 < len(words) <= 2 and (
                "family" not in words or (len(words) == 1 and column.is_code)
            ):
                yield words[-1], column


def _can_stratify(column: ColumnProfile) -> bool:
    return column.known_count >= MIN_MEAN_STRATUM_SIZE * column.distinct_count


def _adjust_for_shared_columns(plan: DraftPlan, source: TableSide, target: TableSide) -> None:
    """People visit the shops of their own city, which links all that differs between cities."""
    profiles = [plan.profiles.get(side.table) for side in (source, target) if side.side == "object"]
    if len(profiles) < 2 or not (profiles[0] and profiles[1]) or profiles[0] is profiles[1]:
        return
    for noun, left in _list_grouping_columns(profiles[0]):
        for other_noun, right in _list_grouping_columns(profiles[1]):
            if get_stem(noun) != get_stem(other_noun) or noun not in LOCATION_NOUNS | _REGION_NOUNS:
                continue
            shared_count = len(left.counts.keys() & right.counts.keys())
            is_shared = 2 * shared_count > min(left.distinct_count, right.distinct_count)
            if is_shared and (_can_stratify(left) or _can_stratify(right)):
                for side, column in ((source, left), (target, right)):
                    _add_adjust_for_key(plan.get_table(side.table), column)
                return


def _add_own_keys(node: SpecNode, profile: TableProfile) -> None:
    for noun, column in _list_grouping_columns(profile):
        if column.heading in node.entries.get("adjust_for", ()):
            continue
        is_location = noun in LOCATION_NOUNS
        is_stratum = _can_stratify(column) and column.distinct_count <= MAX_NOMINAL_VALUES
        if is_location and is_stratum and column.distinct_count >= MIN_LOCATION_COUNT:
            _add_adjust_for_key(node, column)
        elif (
            (is_location or noun in SOCIAL_GROUP_NOUNS)
            and column.distinct_count >= MIN_CLUSTER_COUNT
            and (noun in SOCIAL_GROUP_NOUNS or "cluster_by" not in node.entries)
        ):
            reason = f"rows with the same {column.heading} are not independent evidence"
            node.add_guess("cluster_by", column.heading, reason)
    # A single cluster is one unit of evidence, so it can never be a finding.
    columns = node.get_child_entries("columns")
    if len(columns) > 1:
        columns.pop(node.entries.get("cluster_by", ""), None)


def _add_adjust_for_key(node: SpecNode, column: ColumnProfile) -> None:
    if "adjust_for" not in node.entries:
        reason = f"compare only within each {column.heading}. Remove this to compare across them"
        node.add_guess("adjust_for", [column.heading], reason)


def _suggest_missing_keys(node: SpecNode) -> None:
    if "adjust_for" not in node.entries:
        node.notes.append("adjust_for: [COLUMN]  # to compare only within a column such as city")
    if "cluster_by" not in node.entries:
        node.notes.append(
            "cluster_by: COLUMN  # if rows that share its value are alike, as in a household"
        )
