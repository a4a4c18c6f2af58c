"""The spec that `mrbfa apply` runs: a stored table's keys, on another file."""

from collections.abc import Sequence
from pathlib import Path, PurePath
from typing import Any

from mrbfa.core.errors import make_error
from mrbfa.results.document import read_document
from mrbfa.results.stored_model import select_stored_table
from mrbfa.spec.model import TableSpec

# These keys name the stored run's own inputs, or concern its search and its links.
_DROPPED_KEYS = (
    *("file", "database", "table", "query", "rows"),
    *("labels", "names", "factorize", "adjust_for", "cluster_by"),
)
_FORMAT_KEYS = ("sheet", "separator", "encoding", "header")


def make_apply_spec(
    model: Path, file: Path, table: str | None, sheet: str | None, outputs: Sequence[str] | None
) -> dict[str, Any]:
    """Return the keys of a spec that assigns the objects of `file` to the factors in `model`.

    The parameters `table`, `sheet` and `outputs` are those of `mrbfa.apply`.

    Raises:
        MrbfaError: If `model` is unreadable, lacks `table`, or read it from several sources.
    """
    document = read_document(model)
    name, spec = select_stored_table(document, table, is_required=True), document.provenance.spec
    stored = spec["tables"][name]
    if "also" in stored:
        message = (
            f"The stored table '{name}' was read from several sources with `also`, so one file "
            "cannot replace them. Copy its spec, name the new files there, and set "
            f"`factorize: {{method: stored, model: {model}}}`."
        )
        raise make_error("model_has_several_sources", message)
    defaults = TableSpec().model_dump(mode="json")
    keys = {
        key: value
        for key, value in stored.items()
        if key not in _DROPPED_KEYS and value != defaults.get(key)
    }
    if PurePath(stored.get("file", "")).suffix.lower() != file.suffix.lower():
        keys = {
            key: value
            for key, value in keys.items()
            if key not in _FORMAT_KEYS or isinstance(value, list)
        }
    keys |= {"file": file.absolute(), "factorize": {"method": "stored", "model": model.absolute()}}
    return {
        "version": 1,
        "title": f"{file.name} in the factors of {spec.get('title') or name}",
        "tables": {name: keys | ({"sheet": sheet} if sheet else {})},
        # A report that named no objects must not start to.
        "report": spec.get("report", {}),
        **({} if outputs is None else {"outputs": list(outputs)}),
    }
