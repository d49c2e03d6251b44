"""Tables in which a key is followed by all its partners: neighbours, items or labels."""

import re
from itertools import zip_longest

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from graphembed.tables.columns import plain
from graphembed.tables.contents import Contents
from graphembed.tables.delimited import Lines
from graphembed.tables.layout import COMMENT, SAMPLE_ROWS, Layout, choose_separator, is_number, split_line
from graphembed.tables.limits import MAX_ADJACENCY_LINE_LENGTH
from graphembed.tables.streams import Source, input_name, line_blocks
from walks.support.buffers import as_arrow, as_numpy, text_array
from walks.support.errors import InputError

INNER_SEPARATORS = "|;,"  # or else white space
WRAPPING = " []{}()"


def read_lists(
    path: Source, known: set[str], header: bool | None, delimiter: str | None, encoding: str | None
) -> tuple[Layout, list[pa.ChunkedArray], list[Lines]]:
    """Two columns, the keys and their lists, unless a header names more."""
    texts = (block.decode() for _, block in line_blocks(path, MAX_ADJACENCY_LINE_LENGTH, encoding))
    lines = dict(enumerate((line for text in texts for line in text.split("\n")[:-1]), 1))
    lines = {at: line for at, line in lines.items() if line.strip(" \t,;") and not COMMENT.match(line)}
    # A line such as `#script.py` is a comment, unless the file shows that keys begin so.
    if not any(re.search(r"[\s,;|]#[^\s#]", line.strip()) for line in lines.values() if "#" in line):
        lines = {at: line for at, line in lines.items() if not line.lstrip().startswith("#")}
    if not lines:
        raise InputError(f"{input_name(path)} holds no rows")
    bare = [re.sub(r"\s#+(\s.*)?$", "", line) if "#" in line else line for line in lines.values()]
    if all(re.match(r"\S+:(\s|$)", line) for line in bare):  # as in `7: 1, 4`
        bare, delimiter = [line.replace(":", "\t", 1) for line in bare], "\t"
    separator = choose_separator(bare[:SAMPLE_ROWS], delimiter)
    rows, numbers = [split_line(line, separator) or [""] for line in bare], np.array(list(lines))
    names = None
    if header or (header is None and _is_header(rows, known)):
        names, rows, numbers = rows[0], rows[1:], numbers[1:]
    if names and len({re.sub(r"\d+", "", name) for name in names}) > 2:
        columns = [text_array(cells) for cells in zip_longest(*rows, fillvalue="")]
        names = [*names, *[""] * len(columns)][: len(columns)]
    else:
        names, columns = names and [*names, ""][:2], [text_array([row[0] for row in rows]), _members(rows)]
    return Layout(separator, len(columns), names, 0, []), [pa.chunked_array([each]) for each in columns], [numbers]


def _is_header(rows: list[list[str]], known: set[str]) -> bool:
    first, below = rows[0], rows[1:SAMPLE_ROWS]
    if not below or any(map(is_number, first)):
        return False
    named = all(plain(name).removesuffix("s") in known for name in first[:2]) and not re.search(r"\d", first[0])
    return named or all(is_number(row[0]) for row in below)


def _members(rows: list[list[str]]) -> pa.Array:
    """What follows the keys: as lists, or as text that is yet to be split if no row has a third cell."""
    if max(map(len, rows), default=0) <= 2:
        return text_array([row[1] if len(row) > 1 else "" for row in rows])
    offsets = np.cumsum([0, *(len(row) - 1 for row in rows)])
    return pa.LargeListArray.from_arrays(as_arrow(offsets), text_array([cell for row in rows for cell in row[1:]]))


def _pattern(cells: list[str]) -> str:
    text = "".join(cells)
    return next((rf"\s*[{mark}]\s*" for mark in INNER_SEPARATORS if mark in text), r"\s+")


def holds_lists(table: Contents, owner_at: int, at: int) -> bool:
    """Whether each owner has one row, whose cell is made of parts that recur, in no fixed place, in other cells."""
    cells = table.sample(at)
    if not re.search(rf"[\s{INNER_SEPARATORS}]", "".join(cells)):
        return False
    pattern, owners = _pattern(cells), table.sample(owner_at)
    lists = [[part.strip("'\"") for part in re.split(pattern, cell.strip(WRAPPING))] for cell in set(cells) - {*owners}]
    firsts, later = {parts[0] for parts in lists}, {part for parts in lists for part in parts[1:]}
    recur = 2 * len(firsts | later) <= sum(map(len, lists))
    if not (firsts & later and (recur or pattern != r"\s+" or later <= {*owners})):
        return False
    return pc.count_distinct(table.columns[owner_at]).as_py() == len(table) and len(set(cells)) > 1


def spread(table: Contents, owner_at: int, at: int, keep_lone: bool) -> np.ndarray | None:
    """Give each member of a column's lists a row of the table. See `Table.spread_lists`."""
    lists = table.columns[at].combine_chunks()
    if not hasattr(lists, "value_lengths"):
        lists = pc.split_pattern_regex(pc.utf8_trim(table.text(at), WRAPPING), _pattern(table.sample(at)))
        lists = lists.combine_chunks()
    members, owners = lists.flatten(), as_numpy(pc.list_parent_indices(lists))
    if pa.types.is_string(members.type) or pa.types.is_large_string(members.type):
        members = pc.replace_substring_regex(members.cast(pa.string()), r"""^'(.*)'$|^"(.*)"$""", r"\1\2")
        filled = as_numpy(
            pc.fill_null(pc.binary_length(members), 0) if members.null_count else pc.binary_length(members)
        )
        members, owners = members.filter(as_arrow(filled > 0)), owners[filled > 0]
    lone = np.setdiff1d(np.arange(len(table)), owners) if keep_lone else np.zeros(0, np.int64)
    if len(lone):
        keys = table.columns[owner_at].take(as_arrow(lone)).combine_chunks()
        kind = members.type if keys.type == members.type else pa.string()
        members = pa.concat_arrays([members.cast(kind), keys.cast(kind)])
    rows = np.concatenate([owners, lone])
    if not len(rows):
        raise InputError(f"{table.name}: every list in {table.label(at)} is empty")
    order = np.argsort(rows, kind="stable")
    table.columns[at] = pa.chunked_array([pa.nulls(len(table))])
    table.keep_rows(rows[order])
    table.columns[at] = pa.chunked_array([members.take(as_arrow(order))])
    table.notes.append("lists taken apart")
    return order >= len(owners) if len(lone) else None
