"""A synthetic study whose relation is written both as one file and as many."""

import json

import numpy as np
import polars as pl

from mrbfa.core import blocks
from mrbfa.sources.partitioned import alignment, shuffle

PERSON_COUNT, ITEM_COUNT, ROW_COUNT = 240, 90, 4000


def use_small_blocks(monkeypatch, block_pairs=500):
    monkeypatch.setattr(shuffle, "BLOCK_PAIRS", block_pairs)
    monkeypatch.setattr(alignment, "MIN_BLOCKED_PAIRS", 0)
    monkeypatch.setattr(blocks, "MIN_REMOTE_ENTRIES", 0)


def write_study(directory, file_count=11):
    """Write the tables, `one.csv`, and the same rows in `many/`. Pairs repeat across files."""
    rng = np.random.default_rng(0)
    people, items = np.arange(PERSON_COUNT), np.arange(ITEM_COUNT)
    jobs = np.array(["student", "worker", "retired"])[people % 3]
    pl.DataFrame(
        {
            "id": [f"p{i}" for i in people],
            "job": jobs,
            "pet": rng.choice(["cat", "dog", ""], PERSON_COUNT, p=[0.45, 0.45, 0.1]),
            "city": rng.choice(["north", "south"], PERSON_COUNT),
            "home": [f"h{i // 2}" for i in people],
        }
    ).write_csv(directory / "people.csv")
    prices = np.array(["low", "mid", "high"])[items % 3]
    colors = rng.choice(["red", "blue"], ITEM_COUNT)
    pl.DataFrame({"id": [f"i{i}" for i in items], "price": prices, "color": colors}).write_csv(
        directory / "items.csv"
    )
    rows = rng.integers(PERSON_COUNT - 2, size=ROW_COUNT)
    columns, friends = (rng.integers(size, size=ROW_COUNT) for size in (ITEM_COUNT, PERSON_COUNT))
    for values in (columns, friends):
        is_planted = (rows % 3 == 0) & (rng.random(ROW_COUNT) < 0.5)
        values -= values % 3 * is_planted
    frame = pl.DataFrame(
        {
            "person": [f"p{i}" for i in rows],
            "item": [f"i{i}" for i in columns],
            "friend": [f"p{i}" for i in friends],
            "wish": rng.choice(["price=low", "color=red", "size=big"], ROW_COUNT),
            "grade": (rows * 7 + columns * 5) % 4,
            "stars": rng.integers(1, 6, ROW_COUNT),
            "year": 2020 + np.arange(ROW_COUNT) * file_count // ROW_COUNT,
        }
    )
    frame.write_csv(directory / "one.csv")
    (directory / "many").mkdir()
    for index, part in enumerate(frame.partition_by("year")):
        if index % 2:
            part.write_parquet(directory / "many" / f"{index:02}.parquet")
        else:
            part.write_csv(directory / "many" / f"{index:02}.csv")


def make_spec(file, relation=None, people=None, items=None, link=None):
    people_columns = {"job": "nominal", "pet": "nominal"}
    item_columns = {"price": "nominal", "color": "nominal"}
    endpoints = {"from": "people", "to": "items", "type": "object-object"}
    source = {"file": file, "layout": "pairs", "pair": ["person", "item"]}
    relation = endpoints | source | (relation or {})
    tables = {
        "people": {"file": "people.csv", "layout": "records", "columns": people_columns},
        "items": {"file": "items.csv", "layout": "records", "columns": item_columns},
    }
    tables["people"] |= people or {}
    tables["items"] = {} if items == {} else tables["items"] | (items or {})
    return {
        "version": 1,
        "tables": tables,
        "relations": {"buy": relation},
        "link": link or {"approach": "significant"},
    }


def read_results(directory):
    """Return results.json without what names the relation's files."""
    results = json.loads((directory / "results.json").read_bytes())
    del results["provenance"]
    entry = results["relations"]["buy"]["ledger"]["entries"][0]
    for key in ("source", "part", "format", "encoding", "separator", "header_row"):
        entry.pop(key, None)
    return results
