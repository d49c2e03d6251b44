"""How one column of features is taken: as categories, lists, numbers, text or vectors. Its cells decide."""

import contextlib
import re
from collections.abc import Callable
from functools import cached_property

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import scipy.sparse as sp

from graphembed.data import column_types as types
from graphembed.data.features import CATEGORY, COORDINATE, NAMELESS, NUMBER, WORD, Entries
from graphembed.data.written import WrittenColumn, iso_dates
from graphembed.tables.cells import parse_numbers
from graphembed.tables.layout import BLANKS
from graphembed.tables.times import parse_times
from walks.support.buffers import as_numpy, text_array
from walks.support.errors import InputError

TELLING_CELLS = 20  # among fewer, it says little that all differ
SENTENCE_WORDS = 5  # the least mean length of cells that are text
PHRASE_WORDS = 3  # the greatest mean length of the members of lists
RECURRING = 0.75  # cells are lists if their distinct parts are at most this share of all the parts
STANDING_ALONE = 0.1  # or if this share of the parts of longer cells are also whole cells, as co-authors are
PLAIN_NUMBER = r"^[-+]?(\d+\.?\d*|\.\d+)$"
NUMBER_MARKS = r"^[-+\x{2212}\p{Sc}\s\pZ]*[\d.,'\s\pZ]+([eE][-+]?\d+)?\s*\p{Sc}?$"  # a quick test before parsing
DATE_MARKS = r"^.{0,30}(\d{4}|\d[-/.]\d+[-/.]\d).{0,40}$"
ANSWER = f"(?i)^({'|'.join(map(re.escape, types.YES + types.NO))})$"
BRACKETED = r"(?s)^(\[.*\]|\{[^:]*\})$"  # PostgreSQL writes its arrays in braces
QUOTED_LIST = r"""^\[[\[ ]*['"].*['"][\] ]*\]$"""
NAMELESS_NUMBER = "value"

Complaint = Callable[[int, str], InputError]  # given a cell's place and what is wrong with it


class Column:
    """Cell i describes the key of `rows[i]`. A `code` looks like a number, but near ones are not alike."""

    def __init__(
        self,
        name: str,
        cells: pa.Array,
        rows: np.ndarray,
        complaint: Complaint,
        *,
        code: bool = False,
        european: bool = False,
    ) -> None:
        self.name = name
        self.code = code
        self.european = european
        self.listed = isinstance(cells, pa.ListArray | pa.LargeListArray | pa.FixedSizeListArray)
        self.floating = pa.types.is_floating(cells.type)
        is_text = not self.listed and not self.floating
        self._all_rows = rows
        self._all_cells = _trimmed(cells) if is_text else cells
        missing = _is_blank(self._all_cells) if is_text else cells.is_null(nan_is_null=self.floating)
        given = np.flatnonzero(~as_numpy(missing))
        self.cells = self._all_cells if len(given) == len(cells) else self._all_cells.take(given)
        self.rows = rows[given]
        self.complaint: Complaint = lambda place, fault: complaint(int(given[place]), fault)

    def guess_type(self) -> str:
        """How to take the column."""
        if self.listed or _all_match(self._text, BRACKETED):
            return types.VECTORS if self._holds_vectors() else types.BRACKETS
        distinct = pc.unique(self._text)
        if _any_match(distinct, QUOTED_LIST):  # beside single values
            return types.BRACKETS
        if _all_match(distinct, ANSWER):
            return types.YES_OR_NO
        return self._measure_type(distinct) or _list_type(distinct) or self._text_type(distinct)

    def entries(self, column_type: str) -> Entries:
        """The column as training takes it."""
        if column_type == types.MOSTLY_NUMBERS:
            numbers = pc.if_else(pc.match_substring_regex(self._text, PLAIN_NUMBER), self._text, None)
            return Column(self.name, numbers.cast(pa.float64()), self.rows, self.complaint).entries(types.NUMBERS)
        if column_type in (types.NUMBERS, types.DATES):
            values = self._numbers if column_type == types.NUMBERS else 1970 + self._seconds / types.YEAR_SECONDS
            rows, first = np.unique(self.rows, return_index=True)
            return Entries(rows, np.zeros_like(rows), values[first], text_array([self.name or NAMELESS_NUMBER]), NUMBER)
        if column_type == types.VECTORS:
            return self._coordinates()
        if column_type == types.LABELS:
            return categories(self.name, self.rows[:0], text_array([]))
        if column_type == types.YES_OR_NO:  # to lack something likens no two keys
            rows = self.rows[as_numpy(pc.is_in(pc.utf8_lower(self._text), text_array(types.YES)))]
            return categories(self.name, rows, pa.repeat("yes", len(rows)))
        if column_type == types.CATEGORIES and not self.listed:
            return categories(self.name, self.rows, self._text)
        rows, members = self._members(column_type)
        filled = ~as_numpy(_is_blank(members))
        feature_type = WORD if column_type == types.TEXT else CATEGORY
        return categories(self.name, rows[filled], members.filter(filled), feature_type)

    def written(self, column_type: str) -> dict[str, WrittenColumn]:
        """The column as filters read it, under its name. It is empty where the encoding says all, or for vectors."""
        if column_type in types.MEASURES:
            values = self._written_measures(column_type)
            return {self.name or NAMELESS_NUMBER: WrittenColumn.of(self.rows, values, column_type)}
        if column_type == types.VECTORS or not (self.name or column_type in (types.YES_OR_NO, types.TEXT)):
            return {}
        if self.listed or column_type == types.BRACKETS:
            rows, values = self._members(types.BRACKETS)
            emptied = np.setdiff1d(self.rows, rows)
            rows = np.concatenate([rows, emptied])
            values = pa.concat_arrays([values, text_array([""] * len(emptied))])
        elif self.floating or column_type == types.YES_OR_NO:
            rows = self.rows
            values = self._text
        else:  # training takes NA and None for gaps, but they may be a region or an allergen
            rows = self._all_rows
            values = pc.if_else(pc.equal(self._all_cells, ""), None, self._all_cells)
        return {self.name or NAMELESS: WrittenColumn.of(rows, values, column_type)}

    def _written_measures(self, column_type: str) -> pa.Array:
        if column_type == types.DATES:
            return iso_dates(self._seconds)
        if self.floating or column_type == types.MOSTLY_NUMBERS:
            return self.cells
        if not self.european and _all_match(self._text, types.NUMBER_PATTERN):
            return self._text
        # A whole number keeps its text, which may have more digits than float64.
        is_whole = pc.match_substring_regex(self._text, r"^-?\d+$")
        return pc.if_else(is_whole, self._text, pa.array(self._numbers).cast(pa.large_string()))

    def _measure_type(self, distinct: pa.Array) -> str | None:
        """The type of a column of numbers or dates. A few numbers among words are categories, as the summary says."""
        with contextlib.suppress(InputError):
            if not self.code and _all_match(distinct, NUMBER_MARKS) and len(self._numbers):
                return types.NUMBERS
        numeric = as_numpy(pc.match_substring_regex(distinct, PLAIN_NUMBER))
        if not self.code and len(distinct) >= TELLING_CELLS and numeric.mean() >= 0.9:
            return types.MOSTLY_NUMBERS
        with contextlib.suppress(InputError):
            if not numeric.any() and _all_match(distinct, DATE_MARKS) and len(self._seconds):
                return types.DATES
        return None

    def _text_type(self, distinct: pa.Array) -> str:
        words = pc.sum(pc.list_value_length(_split(distinct, types.SPACES))).as_py()
        all_differ = len(self.cells) >= TELLING_CELLS and len(distinct) > 0.9 * len(self.cells)
        if words >= SENTENCE_WORDS * len(distinct) or (all_differ and words > 1.2 * len(distinct)):
            return types.TEXT
        return types.LABELS if all_differ else types.CATEGORIES

    @cached_property
    def _text(self) -> pa.Array:
        if self.listed:
            raise self.complaint(0, "is a list, but earlier values of this column were single ones")
        return self.cells.cast(pa.large_string())

    def _lists(self, column_type: str) -> pa.Array:
        if self.listed:
            return self.cells
        if column_type in (types.BRACKETS, types.VECTORS):
            return _bracketed_lists(self._text)
        return _split(pc.utf8_lower(self._text) if column_type == types.TEXT else self._text, column_type)

    def _members(self, column_type: str) -> tuple[np.ndarray, pa.Array]:
        """The row and the trimmed text of each member of each cell."""
        lists = self._lists(column_type)
        return self.rows.repeat(as_numpy(pc.list_value_length(lists))), _trimmed(lists.flatten())

    @cached_property
    def _numbers(self) -> np.ndarray:
        cells = self.cells
        if not self.floating:
            bare = pa.chunked_array([pc.replace_substring_regex(self._text, types.CURRENCY_PATTERN, "")])
            cells = parse_numbers(bare, self.european, self.complaint).combine_chunks()
        numbers = as_numpy(cells.cast(pa.float64()))
        self._check_finite(np.nan_to_num(numbers, nan=np.inf)[:, None])
        return numbers

    def _check_finite(self, matrix: np.ndarray) -> None:
        too_large = (np.abs(matrix) > np.finfo(np.float32).max).any(axis=1)
        if too_large.any():
            raise self.complaint(int(too_large.argmax()), "is not finite")

    @cached_property
    def _seconds(self) -> np.ndarray:
        dates = self._text.dictionary_encode()
        codes = as_numpy(dates.indices)

        def complaint(code: int, _: str) -> InputError:
            return self.complaint(int(np.argmax(codes == code)), "is not a clear date; write it as 2025-01-31")

        return parse_times(dates.dictionary.cast(pa.string()), complaint, None)[codes]

    @cached_property
    def _matrix(self) -> np.ndarray | None:
        """The cells as rows, if they are equally long lists of numbers."""
        lists = self._lists(types.VECTORS)
        lengths = pc.unique(pc.list_value_length(lists))
        if len(lengths) == 1:
            with contextlib.suppress(pa.ArrowInvalid, pa.ArrowNotImplementedError):
                numbers = lists.flatten().cast(pa.float64()).fill_null(np.nan)
                return as_numpy(numbers).reshape(len(lists), lengths[0].as_py())
        return None

    def _holds_vectors(self) -> bool:
        """A list of ids holds whole numbers, none negative and none twice."""
        if self._matrix is None:
            return False
        head = np.sort(self._matrix[:1000], axis=1)
        return bool((head % 1 != 0).any() or (head < 0).any() or (np.diff(head) == 0).any())

    def _coordinates(self) -> Entries:
        if self._matrix is None:
            raise self.complaint(0, "starts a column of vectors, which must be equally long lists of numbers")
        self._check_finite(self._matrix)
        rows, first = np.unique(self.rows, return_index=True)
        matrix = self._matrix[first]
        places, codes = np.nonzero(~np.isnan(matrix))
        names = text_array([f"{self.name}={at}" if self.name else str(at) for at in range(matrix.shape[1])])
        return Entries(rows[places], codes, matrix[places, codes], names, COORDINATE)


def categories(name: str, rows: np.ndarray, texts: pa.Array, feature_type: int = CATEGORY) -> Entries:
    """A feature for each distinct text. A word that a key has twice counts twice, and a category once."""
    encoded = texts.cast(pa.large_string()).dictionary_encode()
    names = encoded.dictionary
    shape = (rows.max(initial=0) + 1, len(names))
    counts = sp.csr_array((np.ones(len(rows), np.float32), (rows, as_numpy(encoded.indices))), shape).tocoo()
    if name:
        prefix, equals = text_array([name, "="])
        names = pc.binary_join_element_wise(prefix, names, equals)
    values = counts.data if feature_type == WORD else np.ones_like(counts.data)
    return Entries(counts.row, counts.col, values, names, feature_type)


def _list_type(distinct: pa.Array) -> str | None:
    """The type of a column of lists, from its distinct cells."""
    if _any_match(distinct, types.SEPARATORS[types.BARS]):
        return types.BARS
    parts, parts_alone = _parts_and_share_alone(distinct, types.COMMAS)
    words, words_alone = _parts_and_share_alone(distinct, types.SPACES)
    recur = _count_distinct(parts) <= max(len(distinct), RECURRING * len(parts))
    are_short = len(words) <= PHRASE_WORDS * len(parts)
    if len(parts) > len(distinct) and are_short and (recur or parts_alone >= STANDING_ALONE):
        return types.COMMAS
    if words_alone and _count_distinct(words) < len(distinct):
        return types.SPACES
    return None


def _parts_and_share_alone(cells: pa.Array, column_type: str) -> tuple[pa.Array, float]:
    """The parts of all the cells, and the share of the parts of longer cells that are also whole cells."""
    lists = _split(cells, column_type)
    parts = pc.utf8_trim_whitespace(lists.flatten())
    lengths = as_numpy(pc.list_value_length(lists))
    accompanied = parts.filter((lengths > 1).repeat(lengths))
    return parts, pc.sum(pc.is_in(accompanied, cells), min_count=0).as_py() / max(len(accompanied), 1)


def _bracketed_lists(cells: pa.Array) -> pa.Array:
    """Cells such as [1, 2] or ['Shoes, boots', 'Hats'] as lists. A comma inside quotes parts nothing."""
    inner = pc.utf8_trim(cells, "[]{}'\" ")
    if _any_match(cells, QUOTED_LIST):
        return pc.split_pattern_regex(inner, r"""['"][\] ]*[,\s][\[\s]*['"]""")
    return pc.split_pattern_regex(inner, r"""['"]?, *['"]?""")


def _trimmed(cells: pa.Array) -> pa.Array:
    """Any cells as trimmed text, with "" for null."""
    return pc.utf8_trim_whitespace(cells.cast(pa.large_string())).fill_null("")


def _is_blank(texts: pa.Array) -> pa.Array:
    return pc.is_in(texts, text_array(BLANKS))


def _split(cells: pa.Array, column_type: str) -> pa.Array:
    return pc.split_pattern_regex(cells, types.SEPARATORS[column_type])


def _all_match(cells: pa.Array, pattern: str) -> bool:
    """The first few cells settle it for most columns."""
    return all(pc.all(pc.match_substring_regex(some, pattern)).as_py() for some in (cells[:10], cells))


def _any_match(cells: pa.Array, pattern: str) -> bool:
    return bool(pc.any(pc.match_substring_regex(cells, pattern)).as_py())


def _count_distinct(values: pa.Array) -> int:
    return int(pc.count_distinct(values).as_py())
