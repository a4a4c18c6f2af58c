"""Relations that users expect, although no input table states them."""

from mrbfa.inference.headings import make_unique_name
from mrbfa.inference.plan import MIN_TESTABLE_OBJECTS, DraftPlan
from mrbfa.inference.spec_node import SpecNode

# No group among 12 objects has a p-value below 1/924, which rarely survives multiple testing.
MAX_UNTESTABLE_OBJECTS = 12


def add_per_object_relations(plan: DraftPlan) -> None:
    """Copy each relation of `plan` to a small table, to test each of its objects separately."""
    for name, relation in list(plan.relations.entries.items()):
        sides = plan.endpoints[relation]
        small_sides = [side for side in sides if len(side.name_set.names) < MIN_TESTABLE_OBJECTS]
        has_sources = all(side.side == "object" and plan.has_source(side.table) for side in sides)
        if "same" in relation.entries or not has_sources or len(small_sides) != 1:
            continue
        [small] = small_sides
        key = "from" if small is sides[0] else "to"
        relation_type = "attribute-object" if small is sides[0] else "object-attribute"
        if len(small.name_set.names) > MAX_UNTESTABLE_OBJECTS:
            relation.notes.append(
                f"To test each of '{small.table}' separately, add a table `singles: {{}}` and a "
                f"copy of this relation with `{key}: singles` and `type: {relation_type}`."
            )
            continue
        reason = "they are too few to test in groups, so test each separately"
        [single] = plan.add_table(
            f"single {small.table}", SpecNode(), None, small.name_set, reason=reason
        )
        copy = relation.copy_entries()
        copy.entries[key] = single.table
        copy.add_guess("type", relation_type, f"each of '{single.table}' is an attribute")
        copy_name = make_unique_name(f"{name}, one by one", plan.relations.entries)
        plan.relations.entries[copy_name] = copy


def add_rating_relations(plan: DraftPlan) -> None:
    """Ask both questions of each relation of ratings in `plan`, as two relations."""
    for name, relation in list(plan.relations.entries.items()):
        if relation.entries.get("among") != "listed":
            continue
        copy_name = make_unique_name(f"{name}, among rated", plan.relations.entries)
        plan.relations.entries[copy_name] = relation.copy_entries()
        relation.add_guess("label", "choose and like", "put a verb for the report's sentences here")
        reason = "of everything, what did they both rate and rate highly? Unrated is a no"
        relation.add_guess("among", "all", reason)
