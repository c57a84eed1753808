"""Characters that XML cannot hold, spelled `_xHHHH_` as Excel spells them."""

import re

_CODE = r"x(00[01][0-9A-F]|005F|FFF[EF])_"


def escaped(text: str) -> str:
    awkward = rf"[\x00-\x08\x0b-\x1f\ufffe\uffff]|_(?={_CODE[:-1]})"
    return re.sub(awkward, lambda found: f"_x{ord(found[0]):04X}_", text)


def unescaped(text: str) -> str:
    return re.sub(f"_{_CODE}", lambda found: chr(int(found[1], 16)), text) if "_x" in text else text
