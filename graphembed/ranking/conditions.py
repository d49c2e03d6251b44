"""Conditions such as "genre=Horror" or "year>=2000", and which values of a written column meet one."""

import difflib
import operator
import re
from collections.abc import Iterable, Mapping
from decimal import Decimal
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from graphembed.data import column_types as types
from graphembed.data.features import DATE_ROUNDING
from graphembed.data.written import WrittenColumn
from graphembed.tables.layout import BLANKS
from graphembed.tables.times import parse_times
from walks.support.buffers import as_arrow, as_numpy, text_array
from walks.support.errors import InputError

Where = str | Iterable[str] | Mapping[str, Any] | None
TEST = re.compile(r"!=|<=|>=|==?|<|>")
ORDERS = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}
EXACT_IN_FLOAT32 = 2**24
EXACT_IN_FLOAT64 = 2**53
EARLIEST_EPOCH = 1e8  # seconds, in 1973. Smaller numbers are not taken for times
HINT_VALUES = 2000  # the commonest values, among which a misspelt one is looked for
HINT_LETTERS = 60


class Condition(NamedTuple):
    name: str
    test: str
    values: tuple[str, ...]  # any one will do

    def __str__(self) -> str:
        return f"{self.name}{self.test}{'|'.join(self.values)}"

    @property
    def quoted(self) -> str:
        return f"{str(self)!r:.200}"


def parse_where(where: Where) -> list[Condition]:
    """The conditions in one text, in several, or in a mapping from columns to their allowed values."""
    if where is None:
        return []
    if isinstance(where, Mapping):
        return [Condition(str(name), "=", tuple(map(str, _as_list(wanted)))) for name, wanted in where.items()]
    return [_parse_condition(text) for text in _as_list(where)]


def _as_list(values: Any) -> list[Any]:
    return list(values) if isinstance(values, Iterable) and not isinstance(values, str) else [values]


def _parse_condition(text: Any) -> Condition:
    test = TEST.search(text) if isinstance(text, str) else None
    if test:
        name = text[: test.start()].strip()
        values = tuple(value.strip() for value in text[test.end() :].split("|"))
        if name and all(values):
            return Condition(name, test.group(), values)
    raise InputError(f"where takes a condition such as 'genre=Horror' or 'year>=2000', not {text!r:.100}")


class ColumnValues:
    """The distinct values of a written column, read as text, as yes and no, as numbers or as times."""

    def __init__(self, column: WrittenColumn) -> None:
        self.column = column
        self.column_type = column.column_type

    def passing(self, condition: Condition) -> np.ndarray:
        """Whether each distinct value meets the condition. For != these are the values that it names."""
        if self.column_type == types.DATES:
            return self._passing_as_times(condition)
        wanted = _folded(text_array(condition.values))
        numbers = pc.replace_substring_regex(wanted, types.CURRENCY_PATTERN, "")
        are_numbers = _matches(numbers, types.NUMBER_PATTERN)
        if are_numbers.all() and (condition.test in ORDERS or self.column_type in types.MEASURES):
            return self._passing_as_numbers(condition, numbers.to_pylist())
        if condition.test in ORDERS:
            return self._passing_as_times(condition)
        if self.column_type == types.NUMBERS:
            if _matches(wanted, r"^\d{4}-\d\d-\d\d").all():
                return self._passing_as_times(condition)
            raise self._mismatch(condition)
        return self._passing_as_text(condition, wanted)

    def members(self) -> tuple[np.ndarray, pa.Array]:
        """Each member of each distinct value in one spelling, after that value's place. A list has several."""
        is_list = self.column_type in (types.COMMAS, types.SPACES)
        owners, parts = _parts(self._texts, types.SEPARATORS[self.column_type if is_list else types.BARS])
        # NA may be North America.
        filled = ~_is_in(parts, set(BLANKS) - {"NA"})
        return owners[filled], self._canonical(parts.filter(as_arrow(filled)))

    def hint(self, condition: Condition, counts: np.ndarray) -> str:
        """The end of a message, which says what values there are. `counts` has the keys of each distinct value."""
        if not counts.any():
            return f": no possible result has a {condition.name}"
        if condition.test in ORDERS or self.column_type in types.MEASURES:
            return self._range_hint(condition, counts > 0)
        order = np.argsort(-counts, kind="stable")[: min(HINT_VALUES, np.count_nonzero(counts))]
        commonest = self.column.texts.take(as_arrow(order))
        if self.column_type in types.SEPARATORS:
            commonest = _parts(commonest, types.SEPARATORS[self.column_type])[1].unique()[:HINT_VALUES]
        texts = [text[:HINT_LETTERS] for text in commonest.to_pylist() if text]
        near = difflib.get_close_matches("|".join(condition.values)[:HINT_LETTERS], texts)
        hint = f"; its commonest values are {', '.join(map(repr, texts[:8]))}"
        if any("," in value for value in condition.values):
            return f"{hint}; put a bar between values, as in 'a|b'"
        return f"{hint}; did you mean {', '.join(map(repr, near))}?" if near else hint

    def _range_hint(self, condition: Condition, present: np.ndarray) -> str:
        """Dates are ISO 8601, so they sort as text."""
        if self.column_type == types.DATES:
            ends = pc.min_max(self.column.texts.filter(as_arrow(present))).as_py()
            return f": {condition.name} runs from {ends['min']} to {ends['max']}"
        owners, _, numbers = self._numbers
        numbers = numbers[present[owners] & ~np.isnan(numbers)]
        return f": {condition.name} runs from {numbers.min():.15g} to {numbers.max():.15g}" if len(numbers) else ""

    @cached_property
    def _texts(self) -> pa.Array:
        return _folded(self.column.texts)

    @cached_property
    def _is_yes_or_no(self) -> bool:
        """Whether 1, Y and T mean yes here, and are not a count, a size or a grade."""
        yes = _is_in(self._texts, types.YES)
        answers = yes | _is_in(self._texts, types.NO)
        mostly = yes.any() and answers.mean() > 0.5 and self.column_type not in types.MEASURES
        return self.column_type == types.YES_OR_NO or bool(mostly)

    def _canonical(self, texts: pa.Array) -> pa.Array:
        """Folded texts with one spelling for yes, for no, and for 5 and 5.0."""
        texts = pc.replace_substring_regex(texts, r"^(-?\d+)\.0+$", r"\1")
        for spellings in (types.YES, types.NO):
            known = _folded(text_array(spellings if self._is_yes_or_no else spellings[:2]))
            texts = pc.if_else(pc.is_in(texts, known), known[0], texts)
        return texts

    @cached_property
    def _terms(self) -> tuple[np.ndarray, pa.Array]:
        """All that = may name, after the place of its value: whole cells, members of lists, and words of texts.

        Cells are split however training took them, so that a co-author cannot slip past !=.
        """
        separators = [types.SEPARATORS[types.COMMAS]]
        if self.column_type in (types.SPACES, types.TEXT):
            separators.append(types.SEPARATORS[self.column_type])
        listed = pc.utf8_rtrim(self._texts, ".")
        splits = [(np.arange(len(listed)), self._texts)]
        splits += [_parts(listed, separator) for separator in separators]
        owners = np.concatenate([owners for owners, _ in splits])
        return owners, self._canonical(pa.concat_arrays([parts for _, parts in splits]))

    @cached_property
    def _excluding_terms(self) -> tuple[np.ndarray, pa.Array]:
        """All that != may name. "Tea/Coffee" may be a list or one category, so in doubt it is kept out."""
        owners, terms = self._terms
        slashed = np.flatnonzero(_matches(terms, r"^[^\d:]*[^\d:/]{2}/[^\d:]{2,}$"))  # no fraction, link or N/A
        places, parts = _parts(terms.take(as_arrow(slashed)), "/")
        return np.concatenate([owners, owners[slashed[places]]]), pa.concat_arrays([terms, self._canonical(parts)])

    def _passing_as_text(self, condition: Condition, wanted: pa.Array) -> np.ndarray:
        wanted = self._canonical(wanted)
        owners, terms = self._excluding_terms if condition.test == "!=" else self._terms
        named = pc.is_in(terms, wanted)
        passing = self._marked(owners[as_numpy(named)])
        known = as_numpy(pc.is_in(wanted, terms.filter(named)))
        if self._is_yes_or_no:
            known |= _is_in(wanted, ["yes", "no"])
        if self.column_type == types.TEXT:
            for at in np.flatnonzero(_matches(wanted, r"[\pL\pN] .*[\pL\pN]")).tolist():
                phrase = _spaced_words(wanted[at : at + 1])[0].as_py()
                has_phrase = as_numpy(pc.match_substring(self._words, phrase))
                passing |= has_phrase
                known[at] |= has_phrase.any()
        if condition.test == "!=" and not known.all():
            unknown = condition.values[int(known.argmin())]
            counts = np.bincount(self.column.codes, minlength=len(passing))
            raise InputError(
                f"{condition.quoted} names {unknown!r:.60}, which no key has as its {condition.name}"
                f"{self.hint(condition._replace(values=(unknown,)), counts)}"
            )
        return passing

    @cached_property
    def _words(self) -> pa.Array:
        return _spaced_words(self._texts)

    @cached_property
    def _numbers(self) -> tuple[np.ndarray, pa.Array, np.ndarray]:
        """For each member of a value: that value's place, its text, and its number or NaN."""
        owners, texts = _parts(self._texts, types.SEPARATORS[types.BARS])
        texts = pc.replace_substring_regex(texts, types.CURRENCY_PATTERN, "")
        numbers = np.full(len(texts), np.nan)
        is_number = _matches(texts, types.NUMBER_PATTERN)
        numbers[is_number] = as_numpy(texts.filter(as_arrow(is_number)).cast(pa.float64()))
        if self._is_yes_or_no:
            answers = self._canonical(texts)
            numbers[_is_in(answers, ["yes"])] = 1
            numbers[_is_in(answers, ["no"])] = 0
        return owners, texts, numbers

    def _passing_as_numbers(self, condition: Condition, bounds: list[str]) -> np.ndarray:
        owners, texts, numbers = self._numbers
        # A word such as "unknown" is a missing number, but "1,200" or "18+" may be one that is spelt otherwise.
        doubtful = np.isnan(numbers) & _matches(texts, r"\d")
        if np.isnan(numbers).all() or doubtful.any():
            example = f", such as {texts[int(doubtful.argmax())].as_py()!r:.60}" if len(texts) else ""
            raise InputError(f"{condition.quoted} compares a number with text{example}")
        exact = set(map(Decimal, bounds))
        if condition.test in ORDERS:
            loosest = max(exact) if "<" in condition.test else min(exact)
            exact = {loosest}
        limits = np.array(list(map(float, exact)))
        tied = np.isin(numbers, limits)
        compare = ORDERS.get(condition.test)
        passing = compare(numbers, limits[0]) if compare else tied.copy()
        for at in np.flatnonzero(tied & (np.abs(numbers) >= EXACT_IN_FLOAT64)).tolist():
            number = Decimal(texts[at].as_py())
            passing[at] = compare(number, loosest) if compare else number in exact
        if self.column.rounded and _lost_in_float32(numbers, limits):
            raise _too_rough(condition)
        return self._marked(owners[passing])

    @cached_property
    def _times(self) -> np.ndarray | None:
        """Each distinct value in seconds since 1970, with NaN for a word or 0. None unless the others are times."""
        dated = _matches(self.column.texts, "[1-9]")
        seconds = np.full(len(dated), np.nan)
        try:
            seconds[dated] = _seconds(self.column.texts.filter(as_arrow(dated))) if dated.any() else ()
        except InputError:
            return None
        if self.column_type != types.DATES and not (np.abs(seconds) > EARLIEST_EPOCH).any():
            return None
        return seconds

    def _passing_as_times(self, condition: Condition) -> np.ndarray:
        seconds = self._times
        if seconds is None:
            raise self._mismatch(condition)
        passing = np.zeros(len(seconds), bool)
        for value in set(condition.values):
            try:
                start, end = _period(value)
            except (InputError, ValueError):
                raise InputError(
                    f"{condition.quoted} needs a date such as 2025-01-31 or 2025-01-31 14:05, not {value!r:.60}"
                ) from None
            before = seconds < start
            after = (seconds >= end) & (seconds > start)
            within = (seconds >= start) & ~after
            outcomes = {"<": before, "<=": before | within, ">": after, ">=": after | within}
            passing |= outcomes.get(condition.test, within)
            if self.column.rounded and (np.abs(seconds[:, None] - [start, end]) < DATE_ROUNDING).any():
                raise _too_rough(condition)
        return passing

    def _marked(self, places: np.ndarray) -> np.ndarray:
        return np.bincount(places, minlength=len(self.column.texts)) > 0

    def _mismatch(self, condition: Condition) -> InputError:
        if self.column_type not in types.MEASURES:
            return InputError(
                f"{condition.quoted} cannot be tested: < and > take plain numbers, or dates such as 2025-01-31, "
                f"both in the condition and in the column"
            )
        return InputError(
            f"{condition.quoted} compares a number with text; write numbers as 1200.5, with a bar between several"
        )


def _period(text: str) -> tuple[float, float]:
    """The start and end, in seconds, of a year, a month or a day. A time with a clock starts and ends at once."""
    if re.fullmatch(r"\d{4}(-\d\d)?", text):
        period = np.datetime64(text)
        following = period + np.timedelta64(1, "M" if "-" in text else "Y")
        start, end = np.array([period, following]).astype("datetime64[s]").astype(float)
        return start, end
    start = float(_seconds(text_array([text]))[0])
    is_epoch = re.fullmatch(r"[-+\d.,]+", text) and not re.fullmatch(r"\d{8}|\d+([-.])\d+\1\d+", text)
    if is_epoch and (abs(start) < EARLIEST_EPOCH or "," in text):
        raise ValueError(text)
    return start, start if is_epoch or ":" in text else start + 86_400


def _seconds(texts: pa.Array) -> np.ndarray:
    return parse_times(texts.cast(pa.string()), lambda _, fault: InputError(fault), None)


def _lost_in_float32(numbers: np.ndarray, limits: np.ndarray) -> bool:
    """Whether a limit has more digits than float32 keeps, and some number rounds as it does."""
    with np.errstate(over="ignore"):
        rounded = limits.astype(np.float32)
    is_long = (rounded.astype(str).astype(float) != limits) | (np.abs(limits) >= EXACT_IN_FLOAT32)
    return bool(np.isin(rounded[is_long], numbers.astype(np.float32)).any())


def _too_rough(condition: Condition) -> InputError:
    return InputError(
        f"{condition.quoted} cannot be decided, as the model keeps only 7 digits of {condition.name}; "
        f"give it that column in a table, with `update`"
    )


def _folded(texts: pa.Array) -> pa.Array:
    """In lower case, and with one form of accents, of wide letters and of spaces."""
    texts = pc.utf8_lower(pc.utf8_normalize(pc.utf8_trim_whitespace(texts), "NFKD"))
    return pc.replace_substring_regex(texts, r"\s\s+|[\t\r\n]", " ")


def _parts(texts: pa.Array, separator: str) -> tuple[np.ndarray, pa.Array]:
    """The trimmed parts of all the texts, after the place of the text that each comes from."""
    lists = pc.split_pattern_regex(texts, separator)
    return as_numpy(pc.list_parent_indices(lists)), pc.utf8_trim_whitespace(lists.flatten())


def _spaced_words(texts: pa.Array) -> pa.Array:
    """Each text with one space before and after each word, and nothing else between them."""
    space, nothing = text_array([" ", ""])
    padded = pc.binary_join_element_wise(space, texts, space, nothing)
    return pc.replace_substring_regex(padded, types.SEPARATORS[types.TEXT], " ")


def _matches(texts: pa.Array, pattern: str) -> np.ndarray:
    return as_numpy(pc.match_substring_regex(texts, pattern))


def _is_in(texts: pa.Array, choices: Iterable[str]) -> np.ndarray:
    """Whether each folded text is one of the choices."""
    return as_numpy(pc.is_in(texts, _folded(text_array(list(choices)))))
