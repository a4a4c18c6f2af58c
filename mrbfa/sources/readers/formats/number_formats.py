"""Excel number formats that pad an id with zeros."""

import re

# A number format of zeros and literals, such as 00000 or "ID"000\-00.
_FORMAT_TOKEN = re.compile(r'0|"([^"]*)"|\\(.)|([- /()])')
_PADDING_FORMAT = re.compile(rf"(?:{_FORMAT_TOKEN.pattern})*00")


def find_padding_format(number_format: str) -> str | None:
    """Return the section of `number_format` for positive numbers, if it pads them with zeros."""
    section = number_format.partition(";")[0]
    return section if _PADDING_FORMAT.fullmatch(section) else None


def pad_number(value: float, number_format: str) -> object:
    """Return `value` as the zeros and literals of `number_format` display it, if it is an id."""
    if not (0 <= value < 1e15 and float(value).is_integer()):
        return value
    tokens = list(_FORMAT_TOKEN.finditer(number_format))
    zero_count = sum(token[0] == "0" for token in tokens)
    digits = f"{int(value):0{zero_count}d}"
    first_length = len(digits) - zero_count + 1  # the first 0 shows all excess digits
    pieces = iter([digits[:first_length], *digits[first_length:]])
    return "".join(
        next(pieces) if token[0] == "0" else "".join(token.groups("")) for token in tokens
    )
