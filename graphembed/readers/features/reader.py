"""The one reader of what is known about nodes, items, users and listings."""

import json
import re
from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import scipy.sparse as sp

from graphembed.data import column_types as types
from graphembed.data.features import CATEGORY, COORDINATE, Entries, Features
from graphembed.data.written import WrittenColumn
from graphembed.options.reading import Values
from graphembed.readers.features.columns import Column, Complaint, categories
from graphembed.readers.features.keyed import KeyChoice
from graphembed.readers.features.objects import as_columns, as_matrix
from graphembed.tables.columns import Choice, Role, plain
from graphembed.tables.layout import BLANKS
from graphembed.tables.streams import format_suffix, input_name, is_path, open_input, open_text
from graphembed.tables.table import Table
from walks.support.buffers import as_numpy, text_array
from walks.support.errors import InputError
from walks.support.keys import Keys

FEATURE = Role("trait", "trait attribute attr property feature field key name type word term token tag")
VALUE = Role("value", "value attributevalue count weight")
# More numbers than this for each key are one block, of counts or of a vector's coordinates. Fewer each stand alone.
MOST_NUMBERS = 32
MOST_FILTERED = 128  # a block with up to this many named columns also keeps them as written, for filters
MOST_COLUMNS = 1000
NAME_GAPS = re.compile(r"[\s_-]")
BLOCK = ""  # stands for such a block among the column types

ColumnTypes = Mapping[str, str]


def read_features(
    data: Any,
    holder: str = "node",
    *,
    key: Choice = None,
    key_column: Values = None,
    column_types: ColumnTypes | None = None,
    header: bool | None = None,
    delimiter: str | None = None,
    encoding: str | None = None,
) -> Features:
    """The features of nodes, items or users, from a file, a data frame, a mapping by key or a matrix.

    A table has a column for each feature, or a row for each key and feature with an optional value.
    key: A likely name of its column of keys, such as the one in the log.
    key_column: The user's `key` option: that column's name or number, or several of which the table has one.
    column_types: The types of columns, as `Features.column_types` has them for an earlier file.
    """
    if isinstance(data, Features):
        return data
    known_types = dict(column_types or {})
    source = input_name(data) if is_path(data) else "the features"
    if is_path(data) and format_suffix(data) in (".json", ".npy"):
        data = _loaded(data, encoding)
    choice = KeyChoice.of(holder, key, key_column, known_types)
    matrix = as_matrix(data)
    is_by_key = isinstance(data, Mapping) and not choice.is_in_columns(data)
    if choice.named and (matrix is not None or is_by_key):
        raise InputError(f"key= names a column of a table, but {source} is a matrix or a mapping by key")
    if matrix is not None:
        features = replace(_of_matrix(*matrix, known_types, source), numbered=not hasattr(data, "vectors"))
    elif is_by_key:
        features = _of_mapping(data, known_types, source)
    else:
        table, at = choice.read(data, FEATURE, VALUE, header=header, delimiter=delimiter, encoding=encoding)
        features = replace(features_of(table, at, known_types, choice), source=source)
    if features.values.nnz or (known_types and features.written):
        return features
    return _of_noes(features)


def features_of(table: Table, key_at: int, known_types: ColumnTypes, choice: KeyChoice) -> Features:
    """The features in the columns that have no role yet."""
    keys, (rows,) = table.keys(key_at)
    free = table.unused
    names = [plain(table.names[at]) for at in free] if table.names else []
    keys_repeat = len(keys) < len(rows)
    if _is_long(table, names, keys_repeat):
        features = _of_long_table(table, keys, rows, known_types)
    elif len(free) == 1 and names in ([], ["trait"], ["attribute"], ["feature"], ["value"]):
        is_code = keys_repeat or names not in ([], ["value"])
        features = _of_columns(keys, [_column(table, free[0], "", rows, is_code)], known_types, table.name)
    else:
        features = _of_wide_table(table, keys, rows, known_types)
    key_name = _name(table, key_at)
    named_keys = {key_name: types.KEYS} if choice.named and table.names else {}
    return replace(features, holder=key_name.removesuffix("_id"), column_types=named_keys | features.column_types)


def numbers_with_gaps(table: Table, at: int) -> np.ndarray:
    """A column as float64, with NaN for every spelling of a missing value."""
    columns = list(table.columns)
    if table.layout is not None:
        columns[at] = pc.if_else(pc.is_in(columns[at], pa.array(BLANKS)), None, columns[at])
    return replace(table, columns=columns).numbers(at, missing=np.nan)


def _is_long(table: Table, names: list[str], keys_repeat: bool) -> bool:
    """Whether the table has a row for each key, feature and value. `names` are those of its free columns."""
    if len(table.unused) != 2:
        return False
    if not names:
        return keys_repeat and table.is_numeric(table.unused[1])
    return names[0] in FEATURE.names and names[1] in VALUE.names and (keys_repeat or names[1].endswith("value"))


def _of_noes(features: Features) -> Features:
    """A first file in which every answer is no, as when nothing is sold out yet. Training needs some feature."""
    parts = [
        categories(name, column.rows, text_array(["no"] * len(column.rows)))
        for name, column in features.written.items()
        if column.column_type == types.YES_OR_NO
    ]
    if not parts:
        raise InputError(
            f"there is no value in {features.source} that two keys could share, such as a genre or a price"
        )
    encoded = Features.of(features.keys, parts, features.column_types, features.source, features.holder)
    return replace(encoded, written=features.written)


def _of_mapping(data: Mapping[Any, Any], known_types: ColumnTypes, source: str) -> Features:
    keys = Keys(list(data))
    rows = np.arange(len(data))
    columns = [
        Column(_as_known(name, known_types), cells, rows, _complaint(name, keys))
        for name, cells in as_columns(data).items()
    ]
    return _of_columns(keys, columns, known_types, source)


def _of_wide_table(table: Table, keys: Keys, rows: np.ndarray, known_types: ColumnTypes) -> Features:
    """A column for each feature."""
    names = {at: _as_known(_name(table, at), known_types) for at in table.unused}
    uses = Counter(names.values())
    names = {at: f"{name} {at + 1}" if uses[name] > 1 else name for at, name in names.items()}
    recbole_lists = [name for at, name in names.items() if table.names and table.names[at].endswith(":token_seq")]
    block = _block_columns(table, names, known_types)
    columns = [_column(table, at, name, rows, _is_code(table, at)) for at, name in names.items() if at not in block]
    column_types = dict.fromkeys(recbole_lists, types.SPACES) | dict(known_types)
    if not block:
        return _of_columns(keys, columns, column_types, table.name)

    first_rows = np.unique(rows, return_index=True)[1]
    matrix = np.column_stack([values[first_rows] for values in block.values()])
    column_types[BLOCK], entries = _block(matrix, text_array([names[at] for at in block]), known_types)
    features = _of_columns(keys, columns, column_types, table.name, [entries])
    named = [at for at in block if not names[at][-1].isdigit()]  # and not numbered, as coordinates are
    for at in named if len(named) <= MOST_FILTERED else ():
        column = _column(table, at, names[at], rows, code=False)
        if len(column.cells):
            is_yes_or_no = np.isin(np.nan_to_num(block[at]), [0, 1]).all()
            features.written.update(column.written(types.YES_OR_NO if is_yes_or_no else types.NUMBERS))
    return features


def _block_columns(table: Table, names: dict[int, str], known_types: ColumnTypes) -> dict[int, np.ndarray]:
    """The columns of numbers as float32, by place, if there are enough for a block or there was one before."""
    fewest = 1 if BLOCK in known_types else MOST_NUMBERS + 1
    if len(names) < fewest:
        return {}
    parsed = {at: _plain_numbers(table, at) for at, name in names.items() if name not in known_types}
    block = {at: values for at, values in parsed.items() if values is not None}
    return block if len(block) >= fewest else {}


def _of_long_table(table: Table, keys: Keys, rows: np.ndarray, known_types: ColumnTypes) -> Features:
    """A row for each key and feature, with a value."""
    feature_at, value_at = table.unused
    feature_names = _joined(table.text(feature_at))
    encoded = feature_names.dictionary_encode()
    names = encoded.dictionary
    codes = as_numpy(encoded.indices)
    is_block = BLOCK in known_types if known_types else len(names) > MOST_NUMBERS
    values = _plain_numbers(table, value_at) if is_block else None
    if values is not None:
        given = ~np.isnan(values)
        matrix = sp.csr_array((values[given], (rows[given], codes[given])), (len(keys), len(names)))
        block_type, entries = _block(matrix, names, known_types)
        return Features.of(keys, [entries], {BLOCK: block_type}, table.name)
    if len(names) > MOST_COLUMNS:
        texts = pc.binary_join_element_wise(feature_names, _joined(table.text(value_at)), text_array(["="])[0])
        return Features.of(keys, [categories("", rows, texts)], {BLOCK: types.CATEGORIES}, table.name)
    cells = _cells(table, value_at)

    def column(name: str, places: np.ndarray) -> Column:
        def complaint(place: int, fault: str) -> InputError:
            return table.bad_cell(places[place], value_at, fault)

        return Column(name, cells.take(places), rows[places], complaint, european=_is_european(table))

    encoded = pc.utf8_lower(feature_names).dictionary_encode()  # `Colour` and `colour` are one column
    codes = as_numpy(encoded.indices)
    places = np.split(np.argsort(codes, kind="stable"), np.bincount(codes).cumsum()[:-1])
    return _of_columns(keys, map(column, encoded.dictionary.to_pylist(), places), known_types, table.name)


def _of_matrix(keys: Keys, matrix: Any, known_types: ColumnTypes, source: str) -> Features:
    names = [str(at) for at in range(matrix.shape[1])]
    if np.isinf(matrix.data if sp.issparse(matrix) else matrix).any():
        raise InputError(f"{source} must hold finite numbers, with NaN for missing ones")
    if len(names) > MOST_NUMBERS or sp.issparse(matrix):
        block_type, entries = _block(matrix, text_array(names), known_types)
        return Features.of(keys, [entries], {BLOCK: block_type}, source)
    rows = np.arange(len(keys))
    columns = [Column(name, pa.array(matrix[:, at]), rows, _complaint(name, keys)) for at, name in enumerate(names)]
    return replace(_of_columns(keys, columns, known_types, source), written={})  # float32 has nothing more to keep


def _block(matrix: Any, names: pa.Array, known_types: ColumnTypes) -> tuple[str, Entries]:
    """Many numbers for each key are counts if none is negative and most are 0 or all are 1, and else a vector."""
    if sp.issparse(matrix):
        entries = sp.csr_array(matrix).tocoo()
        given = ~np.isnan(entries.data)
        rows = entries.row[given]
        codes = entries.col[given]
        values = entries.data[given]
    else:
        rows, codes = np.nonzero(np.nan_to_num(matrix))
        values = matrix[rows, codes]
    mostly_zero = 2 * len(values) < matrix.shape[0] * matrix.shape[1]
    are_counts = values.min(initial=0) >= 0 and (mostly_zero or (values == 1).all())
    block_type = known_types.get(BLOCK) or (types.COUNTS if are_counts else types.VECTORS)
    if block_type != types.VECTORS:
        positive = values > 0
        return block_type, Entries(rows[positive], codes[positive], values[positive], names, CATEGORY)
    if not sp.issparse(matrix):  # 0 is a coordinate like any other
        rows, codes = np.nonzero(~np.isnan(matrix))
        values = matrix[rows, codes]
    return block_type, Entries(rows, codes, values, names, COORDINATE)


def _of_columns(
    keys: Keys, columns: Iterable[Column], known_types: ColumnTypes, source: str, block: Iterable[Entries] = ()
) -> Features:
    parts = list(block)
    taken = {BLOCK: known_types[BLOCK]} if parts else {}
    written: dict[str, WrittenColumn] = {}
    for column in columns:
        column_type = known_types.get(column.name)
        if len(column.cells):
            if column_type in (None, types.KEYS):
                column_type = column.guess_type()
            if column_type == types.COUNTS or (column_type == types.LABELS and not column.name):
                column_type = types.CATEGORIES
            parts.append(column.entries(column_type))
        elif column_type != types.CATEGORIES:  # among categories, a lone NA is a value for filters
            continue
        taken[column.name] = column_type
        written |= column.written(column_type)
    return replace(Features.of(keys, parts, taken, source), written=written)


def _column(table: Table, at: int, name: str, rows: np.ndarray, code: bool) -> Column:
    def complaint(row: int, fault: str) -> InputError:
        return table.bad_cell(row, at, fault)

    return Column(name, _cells(table, at), rows, complaint, code=code, european=_is_european(table))


def _cells(table: Table, at: int) -> pa.Array:
    """A column as one array of fractions, lists of single values, or text."""
    column = table.columns[at]
    if pa.types.is_floating(column.type):
        return column.combine_chunks()
    if pa.types.is_timestamp(column.type):  # as UTC: to spell a zone's own time takes a database that Windows lacks
        return _joined(column.cast(pa.timestamp(column.type.unit)))
    if pa.types.is_duration(column.type):  # as seconds, whatever unit the frame chose
        return pc.divide(column.combine_chunks(), pa.scalar(1, pa.duration("s")))
    if not hasattr(column.type, "value_type") or pa.types.is_map(column.type):
        return _joined(table.text(at))
    member_type = column.type.value_type
    if pa.types.is_nested(member_type) or pa.types.is_binary(member_type):
        raise InputError(f"{table.name}: {table.label(at)} holds {column.type}, not lists of text or numbers")
    if pa.types.is_dictionary(member_type):
        column = column.cast(pa.large_list(pa.dictionary(member_type.index_type, pa.large_string())))
    if not pa.types.is_integer(member_type) and not pa.types.is_floating(member_type):
        column = column.cast(pa.large_list(pa.large_string()))  # Arrow cannot take from Polars's string views
    return column.combine_chunks()


def _joined(texts: pa.ChunkedArray) -> pa.Array:
    """Text as one array, with offsets wide enough for more than 2 GiB."""
    return texts.cast(pa.large_string()).combine_chunks()


def _is_european(table: Table) -> bool:
    return table.layout is not None and table.layout.separator == ";"


def _plain_numbers(table: Table, at: int) -> np.ndarray | None:
    """A column as float32 with NaN for missing cells, if it holds only numbers."""
    if pa.types.is_temporal(table.columns[at].type):
        return None
    try:
        return numbers_with_gaps(table, at).astype(np.float32)
    except InputError:
        return None


def _name(table: Table, at: int) -> str:
    """In lower case, and without the type that RecBole and Neo4j put after a colon."""
    name = table.names[at].strip().lower() if table.names else ""
    return re.sub(r"(?<=.):[a-z_\[\]]+$", "", name) or f"column{at + 1}"


def _as_known(name: str, known_types: ColumnTypes) -> str:
    """A later file's `In Stock` is the first file's `in_stock`, so that its values replace the old ones."""
    if name in known_types:
        return name
    letters = NAME_GAPS.sub("", name)
    return next((known for known in known_types if NAME_GAPS.sub("", known) == letters), name)


def _is_code(table: Table, at: int) -> bool:
    name = table.names[at] if table.names else ""
    return name == "id" or name.endswith(("_id", " id", "Id", "ID", ":token")) or plain(name).endswith(("code", "zip"))


def _complaint(name: str, keys: Keys) -> Complaint:
    return lambda row, fault: InputError(f"the {name or 'value'} of {keys[row]!r} {fault}")


def _loaded(path: Any, encoding: str | None) -> Any:
    """What a .npy or .json file holds."""
    name = input_name(path)
    with open_input(path) as stream:
        try:
            if format_suffix(path) == ".npy":
                return np.lib.format.read_array(stream)
            with open_text(stream, name, encoding) as text:
                return json.loads(text.read().removeprefix("\ufeff").encode())
        except ValueError as error:
            raise InputError(f"{name} cannot be read as {format_suffix(path)}: {error}") from None
