"""Drafted YAML preserves every string, and comments cannot change the data."""

import yaml
from hypothesis import given, settings
from hypothesis import strategies as st

from mrbfa.inference.spec_node import SpecNode
from mrbfa.inference.yaml_output import format_yaml
from mrbfa.spec.yaml_tree import parse_yaml

AMBIGUOUS = [
    "no",
    "010",
    "1.10",
    "null",
    "~",
    "",
    "a: b",
    "a #b",
    "*x",
    "x\ny: 1",
    "\x85",
    "\u2028",
]
texts = st.sampled_from([*AMBIGUOUS, "long question " * 20]) | st.text(max_size=60)


@settings(max_examples=40)
@given(key=texts.filter(lambda key: key != "<<"), value=texts, comment=texts)
def test_strings_round_trip_with_any_comment(key, value, comment):
    child = SpecNode(notes=[comment]).add_guess(key, {key: [value, value]}, comment)
    root = SpecNode().add_guess("also", [child, child], comment).add_guess("name", value, comment)
    text = format_yaml(root)
    expected = {"also": [{key: {key: [value, value]}}] * 2, "name": value}
    assert root.to_dict() == parse_yaml(text).to_plain_data() == yaml.safe_load(text) == expected


def test_comments_stay_with_their_keys():
    columns = SpecNode().add_guess("a", "flag", "short").add_guess("b", {"x": [1]}, "word " * 18)
    first = SpecNode({"file": "a.csv"}, notes=["note"]).add_guess("columns", columns, "block")
    first.add_guess("also", [SpecNode({"pair": ["a", "no"]}, notes=["inner"])], "more")
    tables = SpecNode({"first": first}).add_guess("second", SpecNode(), "empty")
    assert format_yaml(SpecNode({"version": 1, "tables": tables}), spaced_keys=("tables",)) == (
        "version: 1\n"
        "\n"
        "tables:\n"
        "  first:\n"
        "    file: a.csv\n"
        "    columns:  # guess: block\n"
        "      a: flag  # guess: short\n"
        f"      # guess:{' word' * 17}\n"
        "      #   word\n"
        "      b: {x: [1]}\n"
        "    also:  # guess: more\n"
        '      - pair: [a, "no"]\n'
        "        # inner\n"
        "    # note\n"
        "\n"
        "  second: {}  # guess: empty\n"
    )
