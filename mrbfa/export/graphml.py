"""The link graph as GraphML, for Gephi, Cytoscape and similar programs."""

from typing import BinaryIO

import numpy as np
import polars as pl

from mrbfa.export.columns import iterate_link_batches, join_texts, make_id_column, make_text_column
from mrbfa.export.xml_text import enclose_values, escape_markup
from mrbfa.narrative.titles import get_factor_titles
from mrbfa.results.model import Analysis

_NODE_KEYS = {"label": "string", "table": "string", "objects": "long", "attributes": "long"}
_EDGE_KEYS = {"relation": "string"} | dict.fromkeys(
    ("ratio", "observed", "expected", "lift", "p", "q"), "double"
)
_INVALID_XML_PATTERN = r"[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]"


def write_graphml(analysis: Analysis, stream: BinaryIO) -> None:
    """Write `analysis` to `stream`, with a node per factor and an edge per link."""
    stream.write(b'<?xml version="1.0" encoding="utf-8"?>\n')
    stream.write(b'<graphml xmlns="http://graphml.graphdrawing.org/xmlns">\n')
    for element, keys in (("node", _NODE_KEYS), ("edge", _EDGE_KEYS)):
        for key, kind in keys.items():
            line = f'<key id="{key}" for="{element}" attr.name="{key}" attr.type="{kind}"/>\n'
            stream.write(line.encode())
    stream.write(b'<graph edgedefault="directed">\n')
    for table in analysis.tables.values():
        nodes = pl.DataFrame(
            {
                "id": _escape_texts(make_id_column(table)),
                "label": _escape_texts(make_text_column(get_factor_titles(table))),
                "objects": np.diff(table.factors.extents.indptr),
                "attributes": np.diff(table.factors.intents.indptr),
            }
        ).with_columns(table=_make_literal(table.name))
        stream.write(_encode_elements(nodes, "node", ("id",), _NODE_KEYS))
    for relation in analysis.relations.values():
        name, links = _make_literal(relation.name), relation.link_result.links
        source_ids, target_ids = (_escape_texts(make_id_column(item)) for item in relation.tables)
        for span, measures in iterate_link_batches(relation):
            edges = measures.with_columns(
                id=pl.format("{}.{}", name, pl.int_range(span.start + 1, span.stop + 1)),
                source=source_ids[links.source[span]],
                target=target_ids[links.target[span]],
                relation=name,
            )
            stream.write(_encode_elements(edges, "edge", ("id", "source", "target"), _EDGE_KEYS))
    stream.write(b"</graph>\n</graphml>\n")


def _escape_texts(texts: pl.Series) -> pl.Series:
    valid_texts = texts.str.replace_all(_INVALID_XML_PATTERN, "\ufffd")
    return pl.select(escape_markup(pl.lit(valid_texts))).to_series()


def _make_literal(text: str) -> pl.Expr:
    return pl.lit(_escape_texts(make_text_column([text])).item())


def _encode_elements(
    rows: pl.DataFrame, tag: str, attributes: tuple[str, ...], keys: dict[str, str]
) -> bytes:
    """Return a `tag` element for each of the escaped `rows`, with `attributes` and `keys`."""
    parts = [pl.lit(f"<{tag}")]
    for name in attributes:
        parts += enclose_values(f' {name}="', rows[name], '"', "")
    parts.append(pl.lit(">"))
    for key in keys:
        parts += enclose_values(f'<data key="{key}">', rows[key], "</data>", "")
    return join_texts(pl.select(pl.concat_str(*parts, pl.lit(f"</{tag}>\n"))).to_series(), "")
