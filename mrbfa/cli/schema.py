"""The `mrbfa schema` command."""

import json
from typing import Annotated

import typer

from mrbfa.cli.terminal import print_stdout


def print_schema(
    results: Annotated[
        bool, typer.Option("--results", help="Print the schema of results.json instead.")
    ] = False,
) -> None:
    """Print the spec's JSON Schema, which gives editors completion and help."""
    from mrbfa.results.document import ResultsDocument
    from mrbfa.spec.model import Spec

    dialect = {"$schema": "https://json-schema.org/draft/2020-12/schema"}
    schema = (ResultsDocument if results else Spec).model_json_schema()
    print_stdout(json.dumps(dialect | schema, indent=2))
