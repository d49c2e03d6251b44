"""How a model keeps its keys' features: in `parts`, apart for users and items."""

import json
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from graphembed.readers.features.columns import CATEGORIES, NUMBERS, categories
from graphembed.readers.features.table import NUMBER, Entries, Features, with_rows
from walks.support.buffers import as_arrow, as_numpy, text_array

PREFIX = "traits:"
KINDS = (None, "item", "user")  # a shop has features for each kind; any other model has one table
NAMELESS = "attribute"  # the column of traits such as "jazz", which came without a column's name
FORMAT_1_COLUMNS = ("attribute:", "latitude", "longitude")


def part_name(kind: str | None, name: str) -> str:
    return f"{PREFIX}{kind or ''}:{name}"


def as_parts(features: Features, kind: str | None) -> dict[str, Any]:
    arrays = {"values": features.values, "names": features.names, "forms": features.forms}
    arrays["ways"] = text_array([json.dumps(features.ways)])
    return {part_name(kind, name): array for name, array in arrays.items()}


def stored_features(model: Any, kind: str | None) -> Features | None:
    """The features with a row for each of the model's keys, if it has any."""
    if part_name(kind, "values") not in model.parts:
        return _of_format_1(model, kind)
    values, names, forms = (model.parts[part_name(kind, name)] for name in ("values", "names", "forms"))
    return Features(model.keys, with_rows(values, len(model.keys)), names, forms, stored_ways(model, kind))


def stored_ways(model: Any, kind: str | None) -> dict[str, str]:
    """How the columns of the model's first features were taken."""
    name = part_name(kind, "ways")
    return json.loads(model.parts[name][0].as_py()) if name in model.parts else {}


def column_names(model: Any) -> list[str]:
    names = (_split(features)[0].drop_null().unique().to_pylist() for features in _all_features(model))
    return list(dict.fromkeys(name for some in names for name in some))


def column_of(model: Any, name: str) -> tuple[np.ndarray, pa.Array] | None:
    """Each text or number that some row has in this column of the features, with that row."""
    found = []
    for features in _all_features(model):
        columns, texts = _split(features)
        if len(traits := np.flatnonzero(as_numpy(pc.is_in(pc.utf8_lower(columns), text_array([name.lower()]))))):
            entries = features.values[:, traits].tocoo()
            numbers = as_arrow(entries.data).cast(pa.string()).cast(pa.float64())  # 0.1 again, as it was written
            is_number = features.forms[traits[0]] == NUMBER
            found.append((entries.row, numbers if is_number else texts.take(as_arrow(traits[entries.col]))))
    found = [(rows, values) for rows, values in found if values.type == found[0][1].type]
    return (
        (np.concatenate([rows for rows, _ in found]), pa.concat_arrays([each for _, each in found])) if found else None
    )


def _all_features(model: Any) -> list[Features]:
    return [features for kind in KINDS if (features := stored_features(model, kind)) is not None]


def _split(features: Features) -> tuple[pa.Array, pa.Array]:
    """Each trait's column, which is null for a coordinate, and its value."""
    named = as_numpy(pc.match_substring(features.names, "=")) | (features.forms == NUMBER)
    columns = pc.replace_substring_regex(features.names, r"(?s)=.*", "")
    columns = pc.if_else(as_arrow(named), columns, text_array([NAMELESS])[0])
    columns = pc.if_else(as_arrow(features.forms <= NUMBER), columns, pa.nulls(1, columns.type)[0])
    return columns, pc.replace_substring_regex(features.names, r"^[^=]*=", "", max_replacements=1)


def _of_format_1(model: Any, kind: str | None) -> Features | None:
    """Format 1 linked a shop's attributes to their items, and kept listings' in columns."""
    if kind == "item" and "attribute" in model.keys.kind_names and "links" in model.columns:
        rows = np.flatnonzero(model.keys.is_kind("attribute"))
        links = model.columns["links"][rows].tocoo()
        entries = categories("", links.col, model.keys.take(rows).to_arrow().take(as_arrow(links.row)))
        return Features.of(model.keys, [entries], {}, "the model") if links.nnz else None
    parts, ways = [], {}
    for stored in [name for name in model.columns if name.startswith(FORMAT_1_COLUMNS) and kind is None]:
        name, cells = stored.removeprefix(FORMAT_1_COLUMNS[0]), model.columns[stored]
        rows, cells = np.flatnonzero(as_numpy(cells.is_valid())), cells.drop_null()
        ways[name] = NUMBERS if pa.types.is_floating(cells.type) else CATEGORIES
        numbers = ways[name] == NUMBERS and Entries(rows, 0 * rows, as_numpy(cells), text_array([name]), NUMBER)
        parts.append(numbers or categories(name, rows, cells))
    return Features.of(model.keys, parts, ways, "the model") if parts else None
