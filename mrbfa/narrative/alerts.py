"""Short labels for data losses, which stand beside the findings that they affect."""

from mrbfa.narrative.numbers import format_percent
from mrbfa.results.data_loss import DataLoss

_TEMPLATES = {
    "rows_unmatched": "{share} of the rows of {source} were left out",
    "rows_repeated": "{share} of the rows of {source} are repeats, and count once",
    "values_missing": "{source} has missing values",
    "objects_absent": "{share} of {table} have no data",
    "names_unrelated": "{share} of {table} match nothing in {relation}",
}


def label_data_loss(loss: DataLoss) -> str:
    """Return `loss` in a few words, with no full stop."""
    template = _TEMPLATES.get(loss.diagnostic.code, "Some data of {name} is not used")
    values = {"name": loss.name, "share": format_percent(loss.share)}
    return template.format_map(loss.diagnostic.parameters | values)
