"""The `mrbfa factorize` command."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

import mrbfa
from mrbfa.cli.options import ListAllOption, VerboseOption
from mrbfa.cli.progress import display_progress
from mrbfa.cli.terminal import print_stdout
from mrbfa.core.errors import MrbfaError, Problem

if TYPE_CHECKING:
    from mrbfa.results.model import TableResult

_MAX_FACTORS = 20
_CODES_FIXED_IN_SPEC = ("ambiguous_header", "unread_value_column")

_Text = str | None  # the spec's models validate the values


def _make_option(metavar: str, help_text: str) -> Any:
    return typer.Option(metavar=metavar, help=help_text)


def factorize_file(
    file: Annotated[Path, typer.Argument(metavar="FILE", help="One table.")],
    method: Annotated[
        _Text,
        _make_option("NAME", "grecond (the default), minimal, or approximate for noisy data."),
    ] = None,
    objective: Annotated[
        _Text, _make_option("NAME", "For approximate: description_length or errors.")
    ] = None,
    false_positive_cost: Annotated[
        _Text, _make_option("NUMBER", "For errors: the cost of a 0 inside a factor.")
    ] = None,
    coverage: Annotated[_Text, _make_option("SHARE", "Stop at this share, or auto.")] = None,
    max_factors: Annotated[_Text, _make_option("N", "Stop after this many factors.")] = None,
    min_objects: Annotated[_Text, _make_option("N", "The minimum size of a factor.")] = None,
    max_attributes: Annotated[_Text, _make_option("N", "The most attributes in a factor.")] = None,
    max_factors_per_object: Annotated[
        _Text, _make_option("N", "The most factors of one object. 1 gives segments.")
    ] = None,
    effort: Annotated[_Text, _make_option("TIMES", "A multiple of the work budget.")] = None,
    seed: Annotated[_Text, _make_option("N", "The seed of random choices.")] = None,
    layout: Annotated[_Text, _make_option("NAME", "cross, pairs or baskets.")] = None,
    sheet: Annotated[_Text, _make_option("NAME", "The workbook's sheet.")] = None,
    at_least: Annotated[_Text, _make_option("NUMBER", "The lowest number that is a yes.")] = None,
    out: Annotated[Path | None, _make_option("DIR", "Also write the report and exports.")] = None,
    list_all: ListAllOption = False,
    verbose: VerboseOption = False,
) -> None:
    """Find the factors of one table, with no spec."""
    from mrbfa.core.paths import REPORT_FILE_NAME

    name = file.name.partition(".")[0] or "table"
    settings = {"method": method, "coverage": coverage, "effort": effort}
    settings |= {"max_factors": max_factors, "min_objects": min_objects}
    settings |= {"objective": objective, "false_positive_cost": false_positive_cost}
    settings |= {"max_attributes": max_attributes, "max_factors_per_object": max_factors_per_object}
    source = {"layout": layout, "sheet": sheet, "at_least": at_least}
    tables = {name: {"file": file.name, **source}}
    spec = {"version": 1, "seed": seed, "factorize": settings, "tables": tables}
    try:
        with display_progress() as listener:
            result = mrbfa.run(spec, data=file.parent, out=out, listener=listener)
    except MrbfaError as error:
        options = {key: "--" + key.replace("_", "-") for key in (*settings, *source, "seed")}
        problems = list(error.shorten_keys(lambda key: options.get(key, str(file))).problems)
        # The fix for an error in a cell is often a key that has no option.
        if any(problem.line or problem.code in _CODES_FIXED_IN_SPEC for problem in problems):
            advice = f"Keys with no option need a spec, which `mrbfa init {file}` drafts."
            problems.append(Problem("key_needs_spec", advice))
        raise MrbfaError(*problems) from None
    _print_factors(result.analysis.tables[name], list_all)
    if out:
        print_stdout(f"\nReport: {out / REPORT_FILE_NAME}")


def _print_factors(table: TableResult, list_all: bool) -> None:
    from mrbfa.narrative.terminal import describe_factor_members, summarize_table

    print_stdout(*summarize_table(table))
    printed_count = len(table.factors) if list_all else min(len(table.factors), _MAX_FACTORS)
    for factor in range(printed_count):
        print_stdout("", *describe_factor_members(table, factor, list_all))
    if omitted_count := len(table.factors) - printed_count:
        print_stdout(f"\nAnd {omitted_count:,} more: --all lists them, --out DIR writes a report.")
