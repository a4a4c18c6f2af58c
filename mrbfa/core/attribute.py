"""The structure behind an attribute's name."""

from dataclasses import dataclass
from typing import Literal

Operator = Literal["", "=", ">=", "<=", "<", "in"]


@dataclass(frozen=True, slots=True)
class Attribute:
    """A yes/no condition on one source column, such as ("price", ">=", "mid").

    Attributes:
        column: The source column's short name. For a yes/no column, the attribute's own name.
        operator: "" for a yes/no column, and "in" for a bin with two bounds.
        value: The value, bound or range as text. Empty for a yes/no column.
        is_single_valued: True if the column holds one value per object, so that its attributes
            imply or exclude each other. False for yes/no and `list` columns.
    """

    column: str
    operator: Operator = ""
    value: str = ""
    is_single_valued: bool = False
