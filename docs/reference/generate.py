"""Writes the reference pages that are generated from the code. `make generated` runs it."""

import inspect
import json
import re
from annotationlib import Format
from functools import cached_property
from pathlib import Path

import typer

import mrbfa
from mrbfa.cli.app import app
from mrbfa.sklearn import BooleanFactorAnalysis
from mrbfa.spec.model import LabelsSpec, RelationSpec, Spec, TableSpec
from mrbfa.spec.settings import FactorizeSpec, LinkSpec, ReportSpec
from mrbfa.spec.source import ColumnSpec, ConditionSpec, LookupSpec, OriginSpec, SourceSpec

NOTICE = "<!-- Written by `make generated` from {}. Edit that, not this page. -->"

SPEC_INTRODUCTION = """\
A spec is one YAML file. Every value is read as typed, so `no`, `010` and `1.10` are names like any
other. An unknown or repeated key is an error. Anchors and `<<` work. Where a list has one entry,
the brackets may be left out.

For completion and help in an editor, run `mrbfa schema > spec.schema.json` and start the spec with
the line `# yaml-language-server: $schema=spec.schema.json`."""

# Each section's model, and the model whose keys it takes as well.
SECTIONS = {
    "Top level": (Spec, None),
    "A table": (TableSpec, SourceSpec),
    "A relation": (RelationSpec, SourceSpec),
    "A source": (SourceSpec, OriginSpec),
    "A file or database": (OriginSpec, None),
    "An entry of `columns`": (ColumnSpec, None),
    "An entry of `where`": (ConditionSpec, None),
    "An entry of `lookup` or `labels`": (LookupSpec, OriginSpec),
    "`labels`": (LabelsSpec, None),
    "`factorize`": (FactorizeSpec, None),
    "`link`": (LinkSpec, None),
    "`report`": (ReportSpec, None),
}


def _unwrap_text(text):
    return " ".join(text.split())


def _format_row(*cells):
    return "| " + " | ".join(_unwrap_text(cell).replace("|", "\\|") for cell in cells) + " |"


def _format_default(field):
    if field.is_required():
        return "required"
    if field.default_factory or field.default in (None, (), {}):
        return ""
    return f"`{json.dumps(field.default) if isinstance(field.default, bool) else field.default}`"


def _generate_spec_lines():
    yield from ("# The spec\n", NOTICE.format("the code in mrbfa/spec"), "", SPEC_INTRODUCTION)
    for title, (model, base) in SECTIONS.items():
        yield f"\n## {title}\n\n{_unwrap_text(model.__doc__)}"
        if base:
            name = next(name for name, (other, _) in SECTIONS.items() if other is base).lower()
            yield f"It also takes the keys of [{name}](#{name.replace(' ', '-')})."
        yield "\n| Key | Default | Meaning |\n| --- | --- | --- |"
        for name, field in model.model_fields.items():
            if not (base and name in base.model_fields):
                key = f"`{field.alias or name}`"
                yield _format_row(key, _format_default(field), field.description)


def _generate_command_lines():
    yield from ("# Commands\n", NOTICE.format("the code in mrbfa/cli"), "")
    yield "The [guide](../guide/commands.md) has examples and the exit statuses."
    for name, command in typer.main.get_command(app).commands.items():
        yield f"\n## `mrbfa {name}`\n\n{inspect.cleandoc(command.help)}"
        yield "\n| Argument or option | Meaning |\n| --- | --- |"
        for parameter in command.params:
            if parameter.param_type_name == "argument":
                usage = parameter.metavar or parameter.name.upper()
            else:
                usage = f"{', '.join(parameter.opts)} {parameter.metavar or ''}".strip()
            yield _format_row(f"`{usage}`", parameter.help or "")


def _format_docstring(value):
    """Convert the sections of a Google-style docstring to Markdown lists."""
    text = re.sub(r"\n {8}", " ", inspect.getdoc(value))
    text = re.sub(r"^ {4}([\w.*]+):", r"- `\1`:", text, flags=re.MULTILINE)
    text = re.sub(r"^ {4}", "", text, flags=re.MULTILINE)
    return re.sub(r"^(Args|Attributes|Returns|Raises):$", r"**\1**\n", text, flags=re.MULTILINE)


def _format_call(name, function):
    signature = inspect.signature(function, annotation_format=Format.STRING)
    parameters = [
        parameter.replace(annotation=parameter.empty)
        for parameter in signature.parameters.values()
        if parameter.name != "self"
    ]
    return f"{name}{inspect.Signature(parameters)}"


def _generate_class_lines(name, cls):
    yield f"\n## `{name}`\n\n{_format_docstring(cls)}"
    if cls is mrbfa.Spec:
        yield "\nIts fields are the [keys of the spec](spec.md)."
        return
    for member_name, member in vars(cls).items():
        if member_name.startswith("_"):
            continue
        if isinstance(member, property | cached_property):
            yield f"\n### `{cls.__name__}.{member_name}`\n\n{_format_docstring(member)}"
        elif inspect.isfunction(member) and member.__doc__:
            call = _format_call(f"{cls.__name__}.{member_name}", member)
            yield f"\n### `{call}`\n\n{_format_docstring(member)}"


def _generate_api_lines():
    yield from ("# Python API\n", NOTICE.format("the docstrings"), "")
    yield "The [guide](../guide/python.md) has examples."
    exports = {f"mrbfa.{name}": getattr(mrbfa, name) for name in mrbfa.__all__}
    exports["mrbfa.sklearn.BooleanFactorAnalysis"] = BooleanFactorAnalysis
    for name, value in exports.items():
        if inspect.isfunction(value):
            yield f"\n## `{name}`\n\n```text\n{_format_call(name, value)}\n```\n"
            yield _format_docstring(value)
    for name, value in exports.items():
        if inspect.isclass(value):
            yield from _generate_class_lines(name, value)


def render_pages():
    """Return the text of each generated page, by its path."""
    pages = {
        "spec.md": _generate_spec_lines(),
        "commands.md": _generate_command_lines(),
        "python-api.md": _generate_api_lines(),
    }
    return {
        Path(__file__).with_name(name): "\n".join(lines) + "\n" for name, lines in pages.items()
    }


if __name__ == "__main__":
    for path, text in render_pages().items():
        path.write_text(text, encoding="utf-8")
