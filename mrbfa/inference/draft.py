"""The entry point of drafting: from data to the text of a spec."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from mrbfa.core.errors import MrbfaError, Problem
from mrbfa.inference.inputs import read_inputs
from mrbfa.inference.planning import build_plan
from mrbfa.inference.settings import add_settings
from mrbfa.inference.spec_node import SpecNode
from mrbfa.inference.table_splitting import split_and_classify
from mrbfa.inference.yaml_output import format_comment, format_yaml
from mrbfa.sources.readers.memo import reuse_raw_tables

_HEADER_COMMENT = """\
# A draft by `mrbfa init`. Check each line marked "guess", and change what is wrong.
# A table's rows are its objects. Its columns become yes/no attributes, and a factor is a group of
# objects that share attributes. A relation connects two tables, so that their groups can be linked.
"""


@dataclass(frozen=True)
class Draft:
    """A drafted spec.

    Attributes:
        text: The spec as commented YAML.
        cautions: A sentence for each input table and each set of rows that the spec leaves out.
    """

    text: str
    cautions: list[str]


@reuse_raw_tables()
def draft_spec(inputs: Sequence[str], base_directory: Path) -> Draft:
    """Draft a spec for `inputs` (files, directories and database URLs).

    Paths in the draft are relative to `base_directory`, where it is to be saved.

    Raises:
        MrbfaError: No input can be read, or none has a column that forms groups.
    """
    input_tables, read_failures = read_inputs(inputs, base_directory)
    plan = build_plan(split_and_classify(input_tables))
    omissions = [f"Left out {message}" for message in (*read_failures, *plan.omissions)]
    if not plan.tables.entries:
        raise MrbfaError(
            *(Problem("input_table_omitted", message) for message in omissions),
            Problem(
                "no_usable_table",
                "The inputs contain no table to find groups in. A table needs a header row, one "
                "row for each object, and columns whose values repeat.",
            ),
        )
    root = SpecNode({"version": 1})
    title = "Groups in " + " and ".join(list(plan.tables.entries)[:2])
    root.add_guess("title", title, "put the report's title here")
    add_settings(plan, root, base_directory)
    sections = {"tables": plan.tables, "relations": plan.relations}
    root.entries |= {key: node for key, node in sections.items() if node.entries}
    text = _HEADER_COMMENT + format_yaml(root, spaced_keys=tuple(sections))
    if omissions:
        text += "\n" + "".join(map(format_comment, omissions))
    warnings = (
        f"Guess for {name}: {reason}."
        for name, source in plan.iterate_sources()
        for reason in source.warnings
    )
    return Draft(text, [*omissions, *warnings])
