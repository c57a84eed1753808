"""Make up text of a column's kind, such as names or addresses, but never a real value."""

import re
import string
import zlib
from collections.abc import Callable, Collection

import numpy as np
import pandas as pd

from graphopt.envs.annotation.identifiers import ADDRESS, is_personal_name, names_people
from graphopt.graph_data.io.text_rows import column_key

KINDS = {
    "first_name": r"(first|given|fore|vor)name|pr[eé]nom",
    "last_name": r"(last|family|sur|nach)name|apellidos?|cognome",
    "name": r"(full|contact|customer|employee|person)name",
    "email": r".*mail(address)?",
    "ipv4": r"ip(addr|address)?",
    "street_address": r".*(address|street)(line)?\d?",
    "code": r".*(phone|fax|mobile|postalcode|postcode|zip|zipcode|iban|ssn|passport)(number|no)?"
    r"|tel|.*(token|secret|password|apikey)",
    "company": r".*(company|employer|organi[sz]ation)(name)?",
    "city": r".*(city|town)",
    "user_name": r"username|login|handle",
    "url": r"url|website|homepage",
    "country": r".*country",
    "state": r".*state|province",
}
"""The kind of text that a header asks for, by the name of Faker's method."""
IMPERSONAL = ("country", "state", "words", "token")
"""Values of these kinds identify nobody once several rows share them."""
POOL, MOST_WORDS, LONGEST_LABEL = 1000, 40, 5
PERSONAL = re.compile(
    r"\b(dr|mrs?|ms|miss|prof)\.? \w"  # A title.
    r"|\d+ \w+ (place|square|close|court|terrace|crescent|gardens)\b"
    r"|(\w*:){3}|(?=\w*\d)\w{16}"  # A host, or a long code.
)


def may_identify(text: str) -> bool:
    """Whether one cell holds a name, an address or a secret, or is longer than a label."""
    text = text.casefold()
    is_named = ADDRESS.search(text) or PERSONAL.search(text) or is_personal_name(text, surely=True)
    return bool(is_named) or len(text.split()) > LONGEST_LABEL


def kind_of(table: str, header: str, cells: pd.Series) -> str:
    """Return the kind of a column of text, from its header or else from its filled cells."""
    for kind, pattern in KINDS.items():
        if re.fullmatch(pattern, column_key(header)):
            return kind
    texts = cells.drop_duplicates()[:POOL].astype(str)
    if texts.str.contains(r"\w@\w").mean() > 0.5:
        return "email"
    is_name = column_key(header) == "name" and names_people(table)
    are_streets = texts.str.fullmatch(r"\d+\w?,? [^\W\d]+( [^\W\d]+){1,2}")
    if sum(map(may_identify, texts[are_streets])) > len(texts) / 2:
        return "street_address"
    are_names = texts.map(lambda text: is_personal_name(text.casefold()))
    if is_name or (are_names & (texts.str.count(" ") < LONGEST_LABEL - 1)).mean() > 0.5:
        return "name"
    return "token" if texts.str.fullmatch(r"\S*\d\S*|[\W\d]*\d").mean() > 0.5 else "words"


def pool_of(kind: str, cells: pd.Series, real: Collection[str]) -> np.ndarray:
    """Return made-up texts of a kind, shaped like the `cells`. None is in `real`, in lower case."""
    from faker import Faker

    texts = cells.astype(str).to_numpy()
    seed = zlib.crc32("".join(texts[:POOL]).encode())
    rng, fake = np.random.default_rng(seed), Faker(use_weighting=False)
    fake.seed_instance(seed)

    def like(text: str) -> str:
        if kind == "words":
            phrase = " ".join(fake.words(min(max(len(text.split()), 1), MOST_WORDS)))
            return (
                phrase.title()
                if text.istitle()
                else phrase
                if text.islower()
                else phrase.capitalize()
            )
        return re.sub(r"[^\W_]", lambda found: _character_like(found[0], rng), text)

    if kind == "state" and max(map(len, texts)) <= 3:
        kind = "state_abbr"
    make: Callable[[str], str] = (
        like if kind in ("words", "token", "code") else lambda _: getattr(fake, kind)()
    )
    count = min(max(2 * len(texts), 200), POOL)
    made = [make(text) for text in rng.choice(texts, count)]
    pool = [text for text in dict.fromkeys(made) if text.casefold() not in real]
    while len(pool) < count // 20:  # Nearly all values of this kind are real ones.
        made = [text + _character_like("a", rng) for text in made]
        pool = [text for text in dict.fromkeys(made) if text.casefold() not in real]
    return np.array(pool, object)


def _character_like(character: str, rng: np.random.Generator) -> str:
    choices = string.digits if character.isdigit() else string.ascii_lowercase[:6]
    drawn = choices[rng.integers(len(choices))]
    return drawn.upper() if character.isupper() else drawn


def numbered(texts: np.ndarray, numbers: np.ndarray) -> np.ndarray:
    """Make texts distinct by adding their row numbers. An e-mail address or a UUID stays one."""

    def with_number(text: str, number: int) -> str:
        if re.search(r"[\da-fA-F]{12}$", text):
            return f"{text[:-10]}{number:010}"
        local, at, domain = text.partition("@")
        return f"{local}{'.' if at else ' ' if ' ' in text else '-'}{number}{at}{domain}"

    return np.fromiter(map(with_number, texts, numbers.tolist()), object, len(texts))
