"""The spellings of a whole number: 5, "5", 5.0 and "5.0" can name one key. "005" names another."""

import contextlib
import re
from collections import Counter
from collections.abc import Hashable

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from walks.support.buffers import codes_of, text_array, text_bytes
from walks.support.errors import checked_characters
from walks.support.key_values import INTEGER, TEXT, Values, as_values, each, positions, same_type

WHOLE_NUMBER = r"(0|-?[1-9][0-9]{0,39})(?:\.0+)?"  # the group is the plain spelling
_whole_number = re.compile(WHOLE_NUMBER).fullmatch


def plain_spelling(key: Hashable) -> str | None:
    """The digits of the whole number that a key is or spells, or None for any other key."""
    match = _whole_number(str(key))
    return match[1] if match else None


def as_texts(values: Values) -> pa.Array:
    if not isinstance(values, list):
        return values.cast(TEXT)
    with checked_characters():
        return text_array(list(map(str, values)))


def may_have_points(values: Values) -> bool:
    """A quick test, which is false only if no key is a whole number with a decimal point."""
    if isinstance(values, list):
        return True
    if values.type != TEXT:
        return False
    octets = np.frombuffer(text_bytes(values), np.uint8)  # quicker than Arrow's search of each key
    return bool(((octets[:-1] == ord(".")) & (octets[1:] == ord("0"))).any())


def without_points(texts: pa.Array) -> pa.Array:
    """The texts, with "5" for "5.0"."""
    if not may_have_points(texts):
        return texts
    return pc.replace_substring_regex(texts, f"^{WHOLE_NUMBER}$", r"\1")


def contested_places(wanted: Values, rows: np.ndarray) -> np.ndarray:
    """The places of the wanted keys whose row was also found under another spelling."""
    places = np.flatnonzero(rows >= 0)
    found = rows[places]
    spellings = codes_of(as_texts(wanted))[places]
    one_spelling = np.empty(rows.max(initial=0) + 1, spellings.dtype)
    one_spelling[found] = spellings
    contested_rows = found[one_spelling[found] != spellings]
    return places[np.isin(found, contested_rows)]


def spelled_like(new: Values, known: Values) -> Values:
    """New keys in the type of the known ones: "95.0" joins integers as 95, and 95 joins text as "95".

    A key stays as it is if it would become equal to another.
    """
    if isinstance(known, list) or not len(known) or (same_type(new, known) and not may_have_points(new)):
        return new
    if known.type == INTEGER and isinstance(new, pa.Array):
        with contextlib.suppress(pa.ArrowInvalid):
            numbers = new.cast(INTEGER)
            if numbers.cast(TEXT).equals(new):  # the usual case needs no Python object for each key
                return numbers
    originals = list(each(new))
    if known.type == INTEGER:
        respelled = [_as_integer(key) for key in originals]
    elif pc.all(pc.ascii_is_decimal(known)).as_py():
        respelled = without_points(as_texts(new)).to_pylist()
    else:
        respelled = as_texts(new).to_pylist()
    counts = Counter(respelled)
    is_known = positions(as_values(respelled), known) >= 0
    choices = zip(originals, respelled, is_known, strict=True)
    return as_values([original if clashes or counts[key] > 1 else key for original, key, clashes in choices])


def _as_integer(key: Hashable) -> Hashable:
    digits = plain_spelling(key)
    return key if digits is None else int(digits)
