"""The `mrbfa check` command."""

import mrbfa
from mrbfa.cli.options import DataOption, OverridesOption, SpecArgument, VerboseOption
from mrbfa.cli.progress import display_progress
from mrbfa.cli.terminal import print_stdout


def check_spec(
    spec: SpecArgument,
    data: DataOption = None,
    overrides: OverridesOption = None,
    verbose: VerboseOption = False,
) -> None:
    """Check a spec and its data, and show what was read and what a run would do."""
    with display_progress() as listener:
        result = mrbfa.check(spec, data=data, overrides=overrides or (), listener=listener)

    from mrbfa.narrative.terminal import describe_loaded_relation, describe_loaded_table

    for name, table in result.tables.items():
        print_stdout(*describe_loaded_table(name, table))
    for name, pairs in result.relations.items():
        print_stdout(*describe_loaded_relation(name, result.spec.relations[name], pairs))
    print_stdout("\nPlan", *(f"  {number}. {task}" for number, task in enumerate(result.plan, 1)))
    print_stdout(f"\nNo errors were found in {spec} or in reading its data.")
