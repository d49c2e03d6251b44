"""Which two columns of a table of pairs hold its keys: an edge's ends, or the user and the item."""

import numpy as np

from graphembed.tables import clues
from graphembed.tables.columns import is_id, plain
from graphembed.tables.layout import SAMPLE_ROWS, TELLING_ROWS, is_number
from graphembed.tables.table import Table
from graphembed.tables.vocabulary import ROW_NUMBER_NAMES, PairRoles
from walks.support.errors import InputError
from walks.support.keys import Keys

HEADER_HINT = "pass header=True or header=False"


def assign_ends(table: Table, roles: PairRoles) -> None:
    """Ends that no option or name has settled are the first two columns, unless the values speak against it."""
    ends = roles.first, roles.second
    found = [table.places[role.name] for role in ends if role.name in table.places]
    if not found and len(table.unused) > 2 and (not table.names or len(table.unused) == 3):
        _check_first_two(table, roles)
        _word_between_the_ends(table, roles)
    columns = sorted(found + table.unused)
    placed = list(zip(ends, columns, strict=False))
    spare = all(table.places.get(role.name, at) == at for role, at in placed) and _third_is_no_end(table, columns)
    if spare and found and not clues.describes(table, columns[1], columns[:1]):
        for role, at in placed:
            table.take(role, at)
    table.require(*ends, spare=int(spare))


def _ends_at(roles: PairRoles, first: int, second: int) -> str:
    return f"{roles.first.name}={first + 1} and {roles.second.name}={second + 1}"


def _check_first_two(table: Table, roles: PairRoles) -> None:
    """Times, row numbers or relations may stand before an end."""
    first, middle, last = table.unused[:3]
    timed = [at for at in (first, middle) if clues.holds_moments(table, at)]
    others = [at for at in table.unused[:10] if timed and at not in timed and clues.may_hold_keys(table, at)]
    if len(timed) == 1 and len(others) > 1:
        doubt, likelier = f"{table.label(timed[0])} seems to hold times", _ends_at(roles, *others[:2])
    elif roles.one_set and clues.is_second_end(table, last, middle, rather_than=first):
        doubt, likelier = f"{table.label(last)} seems to hold nodes", _ends_at(roles, middle, last)
    else:
        return
    raise InputError(
        f"{table.name}: {doubt}; pass {likelier} if so, or else {_ends_at(roles, first, middle)}; {table.listing()}"
    )


def _word_between_the_ends(table: Table, roles: PairRoles) -> None:
    """As in head, relation, tail, or in user, event, item."""
    first, middle, last = table.unused[:3]
    if roles.word.name in table.places or clues.holds_times(table, last) or clues.holds_events(table, last):
        return
    found = False if clues.holds_verdicts(table, last) else clues.holds_relations(table, first, middle, last)
    if not roles.one_set and found is not False:  # users and items have no ids in common but by chance
        titles = table.is_numeric(last) or clues.describes(table, last, [middle])
        found = None if not titles and clues.holds_few_values(table, middle) else False
    if clues.holds_events(table, middle):
        more_items = len(clues.filled_values(table, last)) > len(clues.filled_values(table, middle))
        found = found is not False or (more_items and not roles.one_set)
    if found:
        table.take(roles.word, middle)
    elif found is None:
        word = roles.word.name
        ways = f"pass {word}={middle + 1} if so, or else {_ends_at(roles, first, middle)}"
        raise InputError(f"{table.name}: {table.label(middle)} may hold {word}s; {ways}")


def _third_is_no_end(table: Table, columns: list[int]) -> bool:
    """Whether the first two of three columns under a header may be taken for the ends."""
    if not table.names or len(columns) != 3:
        return False
    first, middle, last = columns
    if plain(table.names[first]) in ROW_NUMBER_NAMES or is_id(table.names[last]):
        return False
    if table.is_numeric(last) or clues.holds_times(table, last) or clues.share_keys(table, first, middle):
        return True
    return len(set(table.sample(last))) < len(set(table.sample(middle))) and not clues.share_keys(table, middle, last)


def check_first_row(table: Table, keys: list[Keys], ends: list[np.ndarray], header: bool | None) -> None:
    """Stop if the first row may be a header of unknown names, or the counts of nodes and edges.

    Each end has its `keys`. Unknown names would be the one pair that touches no other.
    """
    if not table.layout or table.names or header is not None or table.column_roles or table.lists or len(table) == 1:
        return
    names = [each[int(rows[0])] for each, rows in zip(keys, ends, strict=True)]
    counts_rows = keys[0] is keys[1] and len(table) > TELLING_ROWS and names[1] == str(len(table) - 1)
    if counts_rows and names[0].isdecimal() and len(keys[0]) - 2 <= int(names[0]) < len(table) - 1:
        raise table.error(0, f"{names[0]} and {names[1]} may count the nodes and edges; {HEADER_HINT}")
    if any(map(is_number, [*names, *(str(column[0]) for column in table.columns)])):
        return
    if np.count_nonzero(ends[0] == ends[0][0]) > 1:
        return
    counts = [np.bincount(np.concatenate(ends))] * 2 if keys[0] is keys[1] else [np.bincount(end) for end in ends]
    apart = (counts[0][ends[0]] == 1) & (counts[1][ends[1]] == 1)
    capitalised = {key for each in keys for key in each[:SAMPLE_ROWS] if key[:1].isupper()}
    if apart[0] and (capitalised == {*names} or apart.sum() <= 1 + len(apart) // 50):
        raise table.error(0, f"{names[0]!r} and {names[1]!r} occur nowhere else and may be column names; {HEADER_HINT}")
