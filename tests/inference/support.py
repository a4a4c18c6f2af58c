"""Synthetic tables, and a helper that drafts and runs a spec for them."""

import csv
import random
from functools import cached_property

import yaml

import mrbfa
from mrbfa.inference.draft import draft_spec
from mrbfa.narrative.findings import make_finding_sentence


class SavedDraft:
    """A draft saved as spec.yaml in `directory`. `result` runs it on first use."""

    def __init__(self, directory, inputs):
        draft = draft_spec(list(map(str, inputs)), directory)
        self.path = directory / "spec.yaml"
        self.path.write_text(draft.text, encoding="utf-8")
        self.spec = yaml.safe_load(draft.text)
        self.tables = self.spec["tables"]
        self.relations = self.spec.get("relations", {})
        self.text = " ".join(draft.text.replace("#   ", "").split())
        self.cautions = " ".join(draft.cautions)

    @cached_property
    def result(self):
        return mrbfa.run(self.path)

    @cached_property
    def contexts(self):
        return {name: table.context for name, table in mrbfa.check(self.path).tables.items()}

    def count_ones(self, table):
        """Return the number of objects of `table` that have each attribute."""
        context = self.contexts[table]
        return dict(zip(context.attributes, context.incidence.sum(axis=0).tolist(), strict=True))

    def count_unknown(self, table):
        context = self.contexts[table]
        return context.shape[0] * context.shape[1] - context.listed.nnz

    @property
    def sentences(self):
        analysis = self.result.analysis
        return [str(make_finding_sentence(analysis, finding)) for finding in analysis.findings]

    @property
    def endpoints(self):
        return {name: (r["from"], r["to"], r["type"]) for name, r in self.relations.items()}


def create_draft(directory, *inputs, **tables):
    """Save each of `tables` as a CSV file in `directory`, and draft from them and `inputs`."""
    for name, rows in tables.items():
        with (directory / f"{name}.csv").open("w", newline="", encoding="utf-8") as stream:
            csv.writer(stream).writerows(rows)
    return SavedDraft(directory, [*inputs, *(directory / f"{name}.csv" for name in tables)])


def make_rows(row_count, /, **columns):
    """Return a header and rows. Each column is a function of the row index, or values to sample."""
    rng = random.Random(0)
    rows = [
        [column(index) if callable(column) else rng.choice(column) for column in columns.values()]
        for index in range(row_count)
    ]
    return [list(columns), *rows]


def make_names(prefix, count):
    return [f"{prefix}{index}" for index in range(count)]


PEOPLE = make_rows(60, person=lambda i: f"p{i}", job=["cook", "nurse", "pilot"])
SHOPS = make_rows(40, shop=lambda i: f"s{i}", size=["small", "large"])
VISITS = make_rows(400, person=make_names("p", 60), shop=make_names("s", 40))
