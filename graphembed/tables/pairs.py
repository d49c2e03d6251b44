"""The roles of the columns in a table of pairs: edges, or users and items.

Beside its two ends a row may hold an amount, a word for its kind and a time. Options decide first, then the table
that a model first learnt from, then names, then values. A column that may change what a row means is used, or the
user is asked about it.
"""

import re
from typing import NamedTuple

import numpy as np

from graphembed.tables import clues
from graphembed.tables.columns import Role, name_words, plain
from graphembed.tables.layout import SAMPLE_ROWS, TELLING_ROWS, is_number
from graphembed.tables.table import Table
from graphembed.tables.vocabulary import (
    AMOUNT_WORDS,
    DISTRUST,
    ITEM_TRAIT_NAMES,
    RELATION_HINTS,
    ROW_NUMBER_NAMES,
    VERDICT,
    VERDICT_NAMES,
)
from walks.support.errors import InputError
from walks.support.keys import Keys

TIMES_HINT = "pass weighted=False to ignore them, or {} if they are weights"


class PairRoles(NamedTuple):
    first: Role
    second: Role
    amounts: tuple[Role, ...]  # at most one of them gets a column
    word: Role  # a relation or a kind of event
    time: Role
    one_set: bool  # whether the two ends are keys of one set, as in a graph

    def all(self) -> list[Role]:
        return [self.first, self.second, *self.amounts, self.word, self.time, VERDICT]


def assign_pairs(table: Table, roles: PairRoles, weighted: bool | None) -> dict[str, int]:
    """The column of each role that the table has.

    With `weighted=False` nothing is asked about amounts, but one that is plain to see is still returned.
    """
    _by_name(table, roles)
    ends, spare = (roles.first, roles.second), 0
    if not {role.name for role in ends} & table.places.keys() and len(table.unused) > 2:
        if not table.names or len(table.unused) == 3:
            _word_between_the_ends(table, roles)
        spare = int(_ends_come_first(table))
    table.require(*ends, spare=spare)
    if table.names:
        _named_leftovers(table, roles, weighted)
    elif not table.is_like_the_first:
        _unnamed_leftovers(table, roles, weighted)
    if weighted and not _has_amount(table, roles):
        if len(table.unused) != 1:
            lack = "choose a column with weight=" if table.unused else "there is no column of weights"
            raise InputError(f"{table.name}: weighted=True was given, but {lack}; {table.listing()}")
        table.take(roles.amounts[0], table.unused[0])
    if not roles.one_set and roles.word.name not in table.places and _is_in_words(table, table.places.get("weight")):
        table.roles[table.places["weight"]] = roles.word.name
    return table.places


def _is_in_words(table: Table, at: int | None) -> bool:
    """Whether ratings are a few words, such as `fair`, which must then be weighed as kinds of event are."""
    if at is None or table.is_numeric(at) or clues.holds_verdicts(table, at):
        return False
    return len(clues.filled_values(table, at)) > 1 and clues.holds_few_values(table, at)


def _has_amount(table: Table, roles: PairRoles) -> bool:
    return any(role.name in table.places for role in roles.amounts)


def _by_name(table: Table, roles: PairRoles) -> None:
    table.find_all(*roles.all())
    ends, held = {roles.first.name, roles.second.name}, table.places
    amounts = sorted((role for role in roles.amounts if role.name in held), key=lambda role: not role.is_demanded)
    for role in (*amounts, roles.word, roles.time):
        if role.name not in held or role.is_demanded:
            continue
        at = held[role.name]
        needed = role not in amounts and len(table.unused) < len(ends - held.keys())  # as in `user, event`
        numbers_rows = role is roles.word and not roles.one_set and _holds_ids(table, at)
        if needed or numbers_rows or role in amounts[1:] or clues.is_empty(table, at):
            del table.roles[at]


def _is_id(name: str) -> bool:
    return re.search(r"(\b|_)id$|I[dD]$", name) is not None


def _holds_ids(table: Table, at: int) -> bool:
    return (table.names is not None and _is_id(table.names[at])) or not clues.holds_few_values(table, at)


def _word_between_the_ends(table: Table, roles: PairRoles) -> None:
    """As in head, relation, tail, or in user, event, item."""
    first, middle, last = table.unused[:3]
    if roles.word.name in table.places or clues.holds_times(table, last) or clues.holds_events(table, last):
        return
    found = False if clues.holds_verdicts(table, last) else clues.holds_relations(table, first, middle, last)
    if not roles.one_set and found is not False:  # users and items have no ids in common but by chance
        found = None if not table.is_numeric(last) and clues.holds_few_values(table, middle) else False
    if clues.holds_events(table, middle):
        more_items = len(clues.filled_values(table, last)) > len(clues.filled_values(table, middle))
        found = found is not False or (more_items and not roles.one_set)
    if found:
        table.take(roles.word, middle)
    elif found is None:
        word, ends = roles.word.name, f"{roles.first.name}={first + 1} and {roles.second.name}={middle + 1}"
        raise InputError(
            f"{table.name}: {table.label(middle)} may hold {word}s; pass {word}={middle + 1} if so, or else {ends}"
        )


def _ends_come_first(table: Table) -> bool:
    """Whether the first two of three columns with unknown names may be taken for the ends."""
    if not table.names or len(table.unused) != 3:
        return False
    first, middle, last = table.unused
    if plain(table.names[first]) in ROW_NUMBER_NAMES:
        return False
    if table.is_numeric(last) or clues.holds_times(table, last) or clues.share_keys(table, first, middle):
        return True
    return len(set(table.sample(last))) < len(set(table.sample(middle))) and not clues.share_keys(table, middle, last)


def _named_leftovers(table: Table, roles: PairRoles, weighted: bool | None) -> None:
    assert table.names is not None
    ends = [table.places[role.name] for role in (roles.first, roles.second)]
    before = table.column_roles if len(table.column_roles or ()) == len(table.columns) else None
    amounts, doubtful = [], []
    for at in table.unused:
        name = table.names[at]
        if plain(name) in VERDICT_NAMES and clues.holds_verdicts(table, at) and VERDICT.name not in table.places:
            table.take(VERDICT if _has_amount(table, roles) else roles.amounts[0], at)
        elif roles.word.name not in table.places and _holds_words(table, roles, at):
            table.take(roles.word, at)
        elif before and not before[at]:  # the first table showed better that it means nothing
            continue
        elif table.is_numeric(at) and ({*name_words(name)} & {*AMOUNT_WORDS} or plain(name) == "value"):
            amounts += [at] * (not clues.describes(table, at, ends))
        elif clues.holds_opinions(table, at) and not (_is_id(name) or clues.describes(table, at, ends)):
            doubtful.append(at)
    ratings = [at for at in amounts if clues.is_named_rating(table.names[at])]
    if ratings and not roles.one_set and roles.amounts[0].choice is None:  # only they can tell of dislikes
        counted = table.places.get("weight")
        if counted is not None and not clues.is_named_rating(table.names[counted]):
            del table.roles[counted]
        amounts = ratings
    if _has_amount(table, roles):
        return
    if len(amounts) == 1:
        table.take(roles.amounts[0], amounts[0])
    elif amounts and weighted is not False:
        raise InputError(
            f"{table.name}: {' and '.join(map(table.label, amounts[:5]))} could each be the weight; "
            "choose one with weight=, or pass weighted=False if none is"
        )
    elif doubtful and weighted is None and (roles.one_set or roles.word.name not in table.places):
        raise InputError(
            f"{table.name}: {table.label(doubtful[0])} may say which rows count for and which against; "
            f"pass weight={doubtful[0] + 1} if it does, or weighted=False if every row counts the same"
        )


def _holds_words(table: Table, roles: PairRoles, at: int) -> bool:
    """Whether a column with no usual name holds kinds of event, or relations."""
    name = plain(table.names[at]) if table.names else ""
    if not roles.one_set:
        return name not in ITEM_TRAIT_NAMES and clues.holds_events(table, at)
    hinted = name in RELATION_HINTS or (at, len(table.columns)) == (1, 3)
    words = hinted and not table.is_numeric(at) and not clues.is_empty(table, at) and clues.holds_few_values(table, at)
    return words or clues.holds_any(table, at, DISTRUST)


def _unnamed_leftovers(table: Table, roles: PairRoles, weighted: bool | None) -> None:
    ends = [table.places[role.name] for role in (roles.first, roles.second)]
    lone = len(table.unused) == 1 and not _has_amount(table, roles)
    for at in table.unused:
        times = clues.holds_times(table, at) and not (weighted and lone)
        # Edges weigh as much as an epoch, in bytes or cents, and nothing else in a graph needs times.
        if times and roles.time.name not in table.places and not (lone and roles.one_set and table.is_numeric(at)):
            table.take(roles.time, at)
        elif roles.word.name not in table.places and _holds_unnamed_words(table, roles, at, ends):
            table.take(roles.word, at)
    left = [at for at in table.unused if not clues.is_filler(table, at)]
    if not left or _has_amount(table, roles):
        return
    if len(left) > 1 or (clues.share_keys(table, left[0], ends[1]) and not table.is_numeric(left[0])):
        if weighted is False:
            return
        raise InputError(
            f"{table.name} has {len(table.columns)} columns without names; pass lists=True if each row holds a key and "
            "all its partners, or else choose a column with weight=, or pass weighted=False if none is a weight"
        )
    if weighted is None:
        _check_amount(table, roles, left[0])
    if left[0] not in table.roles:
        table.take(roles.amounts[0], left[0])


def _holds_unnamed_words(table: Table, roles: PairRoles, at: int, ends: list[int]) -> bool:
    if table.is_numeric(at) or clues.holds_verdicts(table, at) or clues.is_filler(table, at):
        return False
    cells = table.sample(at)
    if roles.one_set and not clues.holds_any(table, at, DISTRUST):
        return len(set(cells)) < len(cells) and not any(clues.share_keys(table, at, end) for end in ends)
    return roles.one_set or clues.holds_events(table, at)


def _check_amount(table: Table, roles: PairRoles, at: int) -> None:
    """An unnamed column of numbers may as well hold times, codes, or relations that are numbered from 0."""
    values = clues.sampled_numbers(table, at)
    if values is None:
        return
    ways = TIMES_HINT.format(f"weight={at + 1}")
    if roles.one_set and clues.looks_like_times(values):
        raise InputError(f"{table.name}: {table.label(at)} seems to hold times; {ways}")
    codes = np.unique(values)
    if (codes % 1).any():
        return
    if roles.word.name in table.places:
        raise InputError(f"{table.name}: {table.label(at)} may hold times or codes; {ways}")
    if not roles.one_set or codes[0] != 0:
        return
    if table.layout and table.layout.promised is not None:  # as OpenKE writes triples
        table.take(roles.word, at)
    elif len(codes) > 2 and codes[-1] < 1.5 * len(codes) and len(values) >= max(TELLING_ROWS, 2 * len(codes)):
        raise InputError(
            f"{table.name}: {table.label(at)} counts from 0, so it may hold numbered relations; "
            f"pass relation={at + 1} if it does, or weight={at + 1} if it holds weights"
        )


def check_first_row(table: Table, keys: list[Keys], ends: list[np.ndarray], header: bool | None) -> None:
    """Header names that we do not know would be the one pair that touches no other. Each end has its `keys`."""
    if not table.layout or table.names or header is not None or table.column_roles or table.lists or len(table) == 1:
        return
    names = [each[int(rows[0])] for each, rows in zip(keys, ends, strict=True)]
    if any(map(is_number, [*names, *(str(column[0]) for column in table.columns)])):
        return
    if np.count_nonzero(ends[0] == ends[0][0]) > 1:
        return
    counts = [np.bincount(np.concatenate(ends))] * 2 if keys[0] is keys[1] else [np.bincount(end) for end in ends]
    apart = (counts[0][ends[0]] == 1) & (counts[1][ends[1]] == 1)
    capitalised = {key for each in keys for key in each[:SAMPLE_ROWS] if key[:1].isupper()}
    if apart[0] and (capitalised == {*names} or apart.sum() <= 1 + len(apart) // 50):
        doubt = f"{names[0]!r} and {names[1]!r} occur nowhere else and may be column names"
        raise table.error(0, f"{doubt}; pass header=True or header=False")
