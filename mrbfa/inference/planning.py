"""Assignment of input tables to the spec's tables, `also` sources and relations."""

from collections.abc import Sequence

from mrbfa.core.names import find_closest_match
from mrbfa.inference.comparisons import (
    add_per_object_relations,
    add_rating_relations,
)
from mrbfa.inference.headings import get_entity_name, get_stem, is_plural_of_people, pluralize_noun
from mrbfa.inference.matrix_sources import MatrixSource, draft_cross_source, draft_pairs_source
from mrbfa.inference.name_sets import NameSet
from mrbfa.inference.pair_selection import get_noun_role
from mrbfa.inference.plan import DraftPlan, TableSide
from mrbfa.inference.records import draft_records_source
from mrbfa.inference.roles import Role, TableProfile
from mrbfa.inference.spec_node import SpecNode
from mrbfa.inference.surveys import is_questionnaire, list_answer_headings, split_surveys

# Limits on the names, described by no table, that become one factor each.
MAX_SINGLETON_NAMES = 30
MAX_SHARED_SINGLETON_NAMES = 500  # if several pair lists share them


def build_plan(profiles: Sequence[TableProfile]) -> DraftPlan:
    """Return the tables and relations for the classified input tables `profiles`."""

    def select_role(*roles: Role) -> list[TableProfile]:
        return [profile for role in roles for profile in profiles if profile.role == role]

    plan, supplements = DraftPlan(), []
    for profile in sorted(select_role("records"), key=lambda item: -len(item.data_columns)):
        if plan.find_objects(profile.row_names):
            supplements.append(profile)
        else:
            _add_records(plan, profile)
    supplements += _add_cross_tables(plan, select_role("cross"))
    _add_pair_lists(plan, select_role("pairs"))
    for profile in select_role("records"):
        _add_foreign_key_relations(plan, profile)
    for profile in supplements:
        _add_supplement(plan, profile)
    split_surveys(plan)
    add_per_object_relations(plan)
    add_rating_relations(plan)
    _add_labels(plan, profiles)
    for profile in select_role("labels", "events"):
        if not any(profile.table.is_lookup_of(source) for _, source in plan.iterate_sources()):
            _omit_table(plan, profile, draft_records_source(profile))
    return plan


def _add_records(plan: DraftPlan, profile: TableProfile) -> TableSide | None:
    node = draft_records_source(profile)
    if "columns" not in node.entries:
        _omit_table(plan, profile, node)
        return None
    # Sentences start with the table name, so a plural for the rows is better than a file name.
    name, id_column = profile.table.name, profile.id_column
    is_plural = pluralize_noun(name) == name and not name[-1:].isdigit()
    if is_questionnaire(node) and not is_plural_of_people(name):
        name = "respondents"
    elif not is_plural and id_column and id_column.has_id_heading:
        entity = get_entity_name(id_column.heading) or name
        is_abbreviation = len(entity) < min(4, max(len(name), 3)) and name.casefold().startswith(
            entity
        )
        is_used = pluralize_noun(entity) in map(str.casefold, plan.tables.entries)
        if not (is_abbreviation or is_used):
            name = pluralize_noun(entity)
    [objects] = plan.add_table(name, node, profile.row_names)
    plan.profiles[objects.table] = profile
    return objects


def _omit_table(plan: DraftPlan, profile: TableProfile, node: SpecNode) -> None:
    reasons = [note.removeprefix("Left out ") for note in node.notes]
    cause = "no column forms groups." if reasons else "it holds only names, which no table needs."
    plan.omissions.append(" ".join([f"{profile.table.name}: {cause}", *reasons]))


def _add_cross_tables(plan: DraftPlan, profiles: list[TableProfile]) -> list[TableProfile]:
    """Add each as a table or relation. Return those that only add attributes to a table."""
    matrices = {profile: draft_cross_source(profile) for profile in profiles}
    ranks = {profile: _rank_as_relation(profile, profiles) for profile in profiles}
    supplements, pending = [], list(profiles)
    while pending:
        profile = min(
            pending,
            key=lambda item: (-plan.find_endpoints(matrices[item]).count(None), ranks[item]),
        )
        pending.remove(profile)
        name, matrix = profile.table.name, matrices[profile]
        source, target = plan.find_endpoints(matrix)
        if source and target and _can_relate(source, target):
            plan.add_relation(name, source, target, matrix)
        elif source and source.side == "object" and not target:
            supplements.append(profile)
        elif matched := source or target:
            _add_table_with_same(plan, name, matrix, matched)
        else:
            plan.add_table(name, matrix.node, *matrix.axes)
    return supplements


def _rank_as_relation(profile: TableProfile, profiles: Sequence[TableProfile]) -> tuple[int, bool]:
    """Return a sort key that is lowest for the cross tables least likely to be relations."""
    others = [other for other in profiles if other is not profile]
    shares_both_axes = all(
        any(
            axis.score_match(item.row_names) or axis.score_match(item.column_names)
            for item in others
        )
        for axis in (profile.row_names, profile.column_names)
    )
    refers_to_rows = any(profile.column_names.score_match(other.row_names) for other in others)
    row_stem, table_stem = get_stem(profile.row_names.heading), get_stem(profile.table.name)
    return shares_both_axes + refers_to_rows, not find_closest_match(row_stem, [table_stem])


def _add_pair_lists(plan: DraftPlan, profiles: list[TableProfile]) -> None:
    matrices = {profile: draft_pairs_source(profile, profile.pair) for profile in profiles}
    pending = sorted(profiles, key=lambda item: -len(item.table.raw_table))
    while pending:
        profile = min(pending, key=lambda item: plan.find_endpoints(matrices[item]).count(None))
        pending.remove(profile)
        name, matrix = profile.table.name, matrices[profile]
        source, target = plan.find_endpoints(matrix)
        if source and target and not plan.has_source(source.table):
            # Sentences read best from the described objects to the bare names.
            plan.add_relation(name, target, source, draft_pairs_source(profile, profile.pair[::-1]))
        elif source and target and _can_relate(source, target):
            plan.add_relation(name, source, target, matrix)
        elif source and target:
            _add_table_with_same(plan, name, matrix, source)
        elif matched := source or target:
            pending_axes = [axis for other in pending for axis in matrices[other].axes]
            _add_half_matched_list(plan, profile, matched, 1 if source else 0, pending_axes)
        else:
            plan.add_table(name, matrix.node, *matrix.axes)


def _add_half_matched_list(
    plan: DraftPlan,
    profile: TableProfile,
    matched: TableSide,
    unmatched_index: int,
    pending_axes: list[NameSet],
) -> None:
    """Add a pair list whose column `unmatched_index` matches no table, and the other `matched`."""
    name = profile.table.name
    column, matched_column = profile.pair[unmatched_index], profile.pair[1 - unmatched_index]
    outgoing = draft_pairs_source(profile, (matched_column, column))
    names = outgoing.axes[1]
    is_readable = not names.is_integer or column in profile.references
    is_shared = len(names.names) <= MAX_SHARED_SINGLETON_NAMES and any(
        axis.score_match(names) for axis in pending_axes
    )
    is_small = len(names.names) <= MAX_SINGLETON_NAMES and matched.side == "object"
    is_owner = unmatched_index == 0 or (column.has_id_heading and get_noun_role(column) != "item")
    table_name = pluralize_noun(get_entity_name(names.heading) or name)
    if is_small and not (is_shared or names.is_integer) and _try_add_also(plan, matched, outgoing):
        return
    if is_readable and (is_small or is_shared):
        reason = "no table describes these, so each is a group of its own"
        [target] = plan.add_table(table_name, SpecNode(), None, names, reason=reason)
        plan.add_relation(name, matched, target, outgoing)
    elif matched.side == "object" and is_owner:
        # For example, users described by the films that they rated.
        table, relation = (draft_pairs_source(profile, (column, matched_column)) for _ in range(2))
        source = plan.add_table(table_name, table.node, *table.axes)[0]
        plan.add_relation(name, source, matched, relation)
    else:
        _add_table_with_same(plan, name, draft_pairs_source(profile, profile.pair), matched)


def _can_relate(source: TableSide, target: TableSide) -> bool:
    """A matrix of a table's objects by its own attributes is another table, not a relation."""
    return source.table != target.table or source.side == target.side


def _add_table_with_same(
    plan: DraftPlan, name: str, matrix: MatrixSource, matched: TableSide
) -> None:
    """Add `matrix` as a table, with a `same` relation from `matched`."""
    sides = plan.add_table(name, matrix.node, *matrix.axes)
    shared = max(sides, key=lambda side: side.name_set.score_match(matched.name_set))
    _add_same_relation(plan, matched, shared)
    plan.sides.remove(shared)  # later references to these names mean the earlier table


def _try_add_also(plan: DraftPlan, objects: TableSide, matrix: MatrixSource) -> bool:
    """Add `matrix` as an `also` source if the table has a relation and no name conflicts."""
    row_names, attributes = matrix.axes
    is_graded = any(
        "grades" in node.entries for node in (plan.get_table(objects.table), matrix.node)
    )
    used_names = map(str.casefold, plan.list_headings(objects.table))
    has_conflict = not attributes.folded_names.isdisjoint(used_names)
    if is_graded or has_conflict or not plan.is_related(objects.table):
        return False
    plan.add_also(objects, matrix.node, row_names)
    plan.sides.append(TableSide(objects.table, "attribute", attributes))
    return True


def _add_same_relation(plan: DraftPlan, source: TableSide, target: TableSide) -> None:
    plan.add_relation(f"same {get_entity_name(source.name_set.heading) or 'name'}", source, target)


def _add_foreign_key_relations(plan: DraftPlan, profile: TableProfile) -> None:
    """Add a relation for each column of `profile` that refers to another table's objects."""
    source = plan.find_objects(profile.row_names)
    for column, referenced in profile.references.items():
        target = plan.find_objects(referenced.row_names)
        if profile.id_column and source and target and referenced.role != "labels":
            name = get_entity_name(column.heading) or profile.table.name
            matrix = draft_pairs_source(profile, (profile.id_column, column))
            plan.add_relation(name, source, target, matrix)


def _add_supplement(plan: DraftPlan, profile: TableProfile) -> None:
    """Add a second table about known objects as an `also` source, or else related by `same`."""
    objects = plan.find_objects(profile.row_names)
    assert objects, "a supplement's rows match a table"
    if profile.role == "cross":
        if not _try_add_also(plan, objects, matrix := draft_cross_source(profile)):
            _add_table_with_same(plan, profile.table.name, matrix, objects)
    elif not plan.is_related(objects.table) or list_answer_headings(draft_records_source(profile)):
        if target := _add_records(plan, profile):
            _add_same_relation(plan, objects, target)
    else:
        node = draft_records_source(profile, plan.list_headings(objects.table))
        if "columns" in node.entries:
            plan.add_also(objects, node, profile.row_names)
        else:
            _omit_table(plan, profile, node)


def _add_labels(plan: DraftPlan, profiles: Sequence[TableProfile]) -> None:
    candidates = [(profile, profile.row_names) for profile in profiles if profile.display_column]
    for table, side, name_set in plan.sides:
        node, profile = plan.get_table(table), name_set.find_best_match(candidates)
        if side == "object" and "display" in node.entries:
            continue
        if profile and profile.id_column and profile.display_column:
            lookup = profile.table.create_lookup(profile.id_column, profile.display_column, node)
            node.ensure_child("labels").add_guess(f"{side}s", lookup, "show names instead of ids")
