"""Escape the characters that XML cannot hold as `_xHHHH_`, as Excel does."""

import re

_CODE = r"x(00[01][0-9A-F]|005F|FFF[EF])_"


def escape_xml(text: str) -> str:
    """Escape control characters, and any text that already looks like an escape."""
    awkward = rf"[\x00-\x08\x0b-\x1f\ufffe\uffff]|_(?={_CODE[:-1]})"
    return re.sub(awkward, lambda found: f"_x{ord(found[0]):04X}_", text)


def unescape_xml(text: str) -> str:
    """Reverse `escape_xml`."""
    return re.sub(f"_{_CODE}", lambda found: chr(int(found[1], 16)), text) if "_x" in text else text
