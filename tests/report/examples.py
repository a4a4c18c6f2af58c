"""Analyses for the report's tests. All but the paper's are synthetic."""

import json
import re
from functools import cache
from html import unescape

import numpy as np

import mrbfa
from tests.conftest import ROOT

SPECS = {
    "demo": "mrbfa/example/demo.yaml",
    "dating": "workflows/paper/dating.yaml",
    "restaurants": "workflows/paper/restaurants.yaml",
    "audit": "workflows/access_audit/access_audit.yaml",
    "graded": "workflows/graded/graded.yaml",
    "guided": "workflows/guided/guided.yaml",
}
MARKUP_NAMES = [
    "</script>",
    "{{7*7}}",
    "[red]",
    "=1+1",
    '"><img src=x onerror=alert(1)>',
    "<!--<script>",
]


@cache
def analyse_example(name):
    return mrbfa.run(ROOT / SPECS[name]).analysis


def analyse_spec(data=None, **spec):
    return mrbfa.run({"version": 1, **spec}, data=data).analysis


def make_relation_spec(source, target, rows, type="object-object", **keys):
    return {"from": source, "to": target, "type": type, "rows": rows, **keys}


def make_planted_spec(link, *, people=None, inside=0.5, outside=0.1, **spec):
    """Analyse 120 people by 60 places, where students visit cheap places at the rate `inside`."""
    random = np.random.default_rng(0)
    jobs, prices = ["student", "employed", "retired"], ["cheap", "medium", "dear"]
    people = people or {f"person {index}": [jobs[index % 3]] for index in range(120)}
    places = {f"place {index}": [prices[index % 3]] for index in range(60)}
    visits = {
        person: [
            place
            for place, kinds in places.items()
            if random.random() < (inside if "student" in job and "cheap" in kinds else outside)
        ]
        for person, job in people.items()
    }
    return analyse_spec(
        link=link,
        tables={"people": {"rows": people, **spec.pop("keys", {})}, "places": {"rows": places}},
        relations={"visits": make_relation_spec("people", "places", visits, label="visit")},
        **spec,
    )


@cache
def analyse_markup_names():
    """Analyse a spec with markup in every text that a user can write."""
    first, second, third = "</script>", "{{7*7}}/__proto__", "<b>&amp;50%"
    rows = {name: [name, MARKUP_NAMES[index - 1]] for index, name in enumerate(MARKUP_NAMES)}
    pairs = {name: [name] for name in MARKUP_NAMES}
    return analyse_spec(
        title="</title><script>alert(1)</script>",
        description=" ".join(MARKUP_NAMES),
        link={"approach": "wide", "merge": True},
        tables={
            first: {"rows": rows, "names": {"<svg onload=alert(1)>": rows["[red]"]}},
            second: {"rows": rows},
            third: {},
        },
        relations={
            "<i>": make_relation_spec(
                first, second, pairs, "object-attribute", label="<u>like</u>"
            ),
            "'\"": make_relation_spec(second, third, pairs, "attribute-object"),
        },
    )


@cache
def analyse_noisy_table():
    """Analyse 120 people in three groups of eight attributes, with 8% of the cells flipped."""
    matrix = np.kron(np.eye(3, dtype=bool), np.ones((40, 8), bool))
    matrix ^= np.random.default_rng(0).random(matrix.shape) < 0.08
    rows = {f"p{i}": [f"a{j}" for j in np.flatnonzero(row)] for i, row in enumerate(matrix)}
    return analyse_spec(tables={"people": {"rows": rows, "factorize": {"method": "approximate"}}})


def extract_payload(page):
    return json.loads(re.search(r'id="payload">(.*?)</script>', page, re.DOTALL)[1])


def extract_text(page):
    """Return the text that a browser without JavaScript shows."""
    body = page[page.index("<main>") : page.index("</main>")]
    return " ".join(unescape(re.sub(r"<[^>]*>", "", body)).split())
