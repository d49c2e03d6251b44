"""Keys that are neither all text nor all integers, as JSON, so that they keep their types without pickle."""

import json
from collections.abc import Callable
from datetime import date, datetime
from decimal import Decimal
from typing import Any
from uuid import UUID

import numpy as np
import pyarrow as pa

from walks.support.buffers import text_array
from walks.support.errors import InputError

# A tuple is a JSON array, and each of these is {name: value}. A datetime is also a date, so it comes first.
TAGGED: dict[str, tuple[type, Callable[[Any], Any], Callable[[Any], Any]]] = {
    "bytes": (bytes, bytes.hex, bytes.fromhex),
    "datetime": (datetime, datetime.isoformat, datetime.fromisoformat),
    "date": (date, date.isoformat, date.fromisoformat),
    "decimal": (Decimal, str, Decimal),
    "uuid": (UUID, str, UUID),
    "frozenset": (frozenset, lambda key: sorted(map(_plain, key), key=repr), lambda keys: frozenset(map(_key, keys))),
}


def encode_keys(keys: list[Any]) -> pa.Array:
    return text_array([json.dumps(_plain(key)) for key in keys])


def decode_keys(texts: pa.Array) -> list[Any]:
    return [_key(value) for value in json.loads(f"[{','.join(texts.to_pylist())}]")]


def _plain(key: Any) -> Any:
    key = key.item() if isinstance(key, np.number | np.bool_) else key
    if key is None or isinstance(key, str | int | float):
        return key
    if isinstance(key, tuple):
        return [_plain(part) for part in key]
    for name, (kind, encode, _) in TAGGED.items():
        if isinstance(key, kind):
            return {name: encode(key)}
    raise InputError(
        f"the key {key!r:.100} cannot be saved: use text, numbers or tuples in place of {type(key).__name__}"
    )


def _key(value: Any) -> Any:
    if isinstance(value, dict):
        ((name, encoded),) = value.items()
        return TAGGED[name][2](encoded)
    return tuple(map(_key, value)) if isinstance(value, list) else value
