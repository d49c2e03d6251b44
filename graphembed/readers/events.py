"""Reading a log of clicks, bookings and impressions."""

import math
from collections.abc import Iterable
from fnmatch import fnmatchcase
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from graphembed.options.reading import GAP
from graphembed.readers.log_columns import ITEM, TIME, USER, check_named, filled, read_times
from graphembed.readers.sessions import Event, Sessions, cut_sessions
from graphembed.tables.columns import Choice, Role, plain
from graphembed.tables.table import Table, read_table
from walks.support.buffers import codes_of
from walks.support.errors import InputError, check_number
from walks.support.keys import Keys

SESSION = Role("session", "session sid visit usersession sessionkey")
EVENT = Role("event", "event eventtype action actiontype eventname interaction interactiontype activity")
VIEWS = Role("view", "view views viewed").names
USUAL_EVENTS = {
    Event.CLICK: Role("click", "click clicks clicked pageview itemview viewitem productview detail").names + VIEWS,
    Event.BOOK: Role("book", "book booked booking purchase purchased buy order orders transaction reservation").names,
    Event.IMPRESSION: Role("impression", "impression impressions shown show skip skipped").names,
}

Values = str | int | Iterable[str | int] | None


def read_sessions(
    data: Any,
    *,
    session: Choice = None,
    user: Choice = None,
    item: Choice = None,
    time: Choice = None,
    event: Choice = None,
    click: Values = None,
    book: Values = None,
    impression: Values = None,
    ignore: Values = None,
    gap: float | None = None,
    min_dwell: float = 0,
    time_format: str | None = None,
    header: bool | None = None,
    delimiter: str | None = None,
) -> Sessions:
    """The sessions of a table of events, whose rows may come in any order.

    `click`, `book`, `impression` and `ignore` list the event column's values, and may hold `*`.
    `gap` is the pause in minutes that ends a session: 30 for users, and none where the log names sessions.
    A click is dropped if the next follows within `min_dwell` seconds.
    """
    if isinstance(data, Sessions):
        return data
    check_number("gap", GAP if gap is None else gap, 0.001)
    check_number("min_dwell", min_dwell, 0)
    roles = [SESSION.chosen(session), USER.chosen(user), ITEM.chosen(item), TIME.chosen(time), EVENT.chosen(event)]
    table = read_table(data, roles=roles, header=header, delimiter=delimiter)
    at = _find_columns(table, roles[session is None and user is not None :])
    meanings = {Event.BOOK: book, Event.IMPRESSION: impression, Event.CLICK: click, Event.IGNORE: ignore}
    events = _events(table, at.get("event"), {kind: _patterns(values) for kind, values in meanings.items()})
    if not (events <= Event.BOOK).any():
        raise InputError(f"{table.name} holds no clicks or bookings; name their values with click= and book=")
    notes = []
    if (ignored := events == Event.IGNORE).any():
        table, events = table.select(~ignored), events[~ignored]
        notes.append(f"{np.count_nonzero(ignored):,} events ignored")

    if gap is None and "session" not in at:
        gap = GAP
    if "time" in at:
        times = read_times(table, at["time"], time_format)
    elif gap or min_dwell or table.unused:
        raise InputError(f"{table.name} has no column of times; name it with time=; {table.listing()}")
    else:
        times = np.arange(len(table), dtype=np.float64)
        notes.append("no times, so in the order of the rows")
    if gap:
        notes.append(f"cut at pauses of {gap:g} minutes")
    keys, items = _sorted_keys(table, at["item"])
    owners = _owners(table, at.get("session"), at.get("user"))
    pause, layout = 60 * (gap or math.inf), "; ".join([table.summary(), *notes])
    return cut_sessions(keys, owners, items, times, events, gap=pause, min_dwell=min_dwell, layout=layout)


def _find_columns(table: Table, roles: list[Role]) -> dict[str, int]:
    chosen_first = sorted(roles, key=lambda role: role.choice is None)
    at = {role.name: found for role in chosen_first if (found := table.find(role)) is not None}
    for wanted in (["session", "user"], ["item"]):
        if not at.keys() & wanted:
            options = " or ".join(f"{name}=" for name in wanted)
            raise InputError(
                f"{table.name} has no {' or '.join(wanted)} column; name it with {options}; {table.listing()}"
            )
    if "event" not in at:  # under an unusual name, its impressions would pass for clicks
        usual = {name for names in USUAL_EVENTS.values() for name in names}
        for free in table.unused:
            kind = table.columns[free].type
            if pa.types.is_string(kind) or pa.types.is_large_string(kind):
                values = pc.unique(table.text(free)[:100_000])[:100].to_pylist()
                if 2 * sum(plain(value) in usual for value in values) >= len(values):
                    return at | {"event": table.take(EVENT, free)}
    return at


def _patterns(values: Values) -> list[str]:
    listed = (
        [] if values is None else values if isinstance(values, Iterable) and not isinstance(values, str) else [values]
    )
    return [part.strip().casefold() for value in listed for part in {str(value), *str(value).split(",")}]


def _events(table: Table, at: int | None, patterns: dict[Event, list[str]]) -> np.ndarray:
    if at is None:
        if any(patterns.values()):
            raise InputError(f"{table.name} has no column of events; name it with event=; {table.listing()}")
        return np.full(len(table), Event.CLICK, np.int8)
    column = table.text(at).combine_chunks().dictionary_encode()
    values, codes = column.dictionary.to_pylist(), column.indices.to_numpy()
    found = ", ".join(f"{value!r:.60}" for value in sorted(values[:30])) + ", ..." * (len(values) > 30)
    meanings = [_meaning(value.casefold(), patterns) for value in values]
    if None in meanings:
        options = "click=, book=, impression= or ignore="
        complaint = f"is of no known kind; name it with {options}; the log holds {found}"
        raise table.bad_cell(int(np.argmax(codes == meanings.index(None))), at, complaint)
    for kind in (Event.CLICK, Event.BOOK, Event.IMPRESSION):
        if patterns[kind] and kind not in meanings:
            raise InputError(f"{table.name} has no event that {kind.name.lower()}= names; it holds {found}")
    clicks = {plain(value) for value, meaning in zip(values, meanings, strict=True) if meaning is Event.CLICK}
    if not patterns[Event.CLICK] and clicks & {*VIEWS} and any(name.startswith("click") for name in clicks):
        raise InputError(f"{table.name} holds both views and clicks; pass impression='view' or click='view,click'")
    return np.array(meanings, np.int8)[codes]


def _meaning(value: str, patterns: dict[Event, list[str]]) -> Event | None:
    """A value that is named in full comes first. `ignore="*"` takes what nothing else does."""
    named = [kind for kind in patterns if value in patterns[kind]]
    if len(named) > 1:
        raise InputError(f"the event {value!r} cannot be both {named[0].name.lower()}= and {named[1].name.lower()}=")
    matched = [kind for kind in patterns if any(fnmatchcase(value, shape) for shape in patterns[kind] if shape != "*")]
    usual = [kind for kind, names in USUAL_EVENTS.items() if not patterns[kind] and plain(value) in names]
    rest = [kind for kind in patterns if "*" in patterns[kind]]
    return next(iter(named + matched + usual + rest), None)


def _sorted_keys(table: Table, at: int) -> tuple[Keys, np.ndarray]:
    """Numbered in sorted order, so that the order of the log's rows leaves no trace."""
    keys, (rows,) = table.keys(at)
    order = pc.sort_indices(keys.values).to_numpy()
    rank = np.empty(len(order), np.int32)
    rank[order] = np.arange(len(order))
    return keys.take(order), rank[rows]


def _owners(table: Table, session_at: int | None, user_at: int | None) -> np.ndarray:
    """The number of each event's session or user. Two users never share a session, though they may share its id."""
    at = session_at if session_at is not None else user_at
    assert at is not None
    keys, owners = _sorted_keys(table, at)
    check_named(table, at, keys, owners)
    if session_at is None or user_at is None:
        return owners
    users = codes_of(filled(table.text(user_at).combine_chunks()))
    named = users >= 0
    someone = np.full(len(keys), -1)
    someone[owners[named]] = users[named]
    shared = np.zeros(len(keys), bool)
    shared[owners[named & (someone[owners] != users)]] = True
    apart = shared[owners]
    pairs = owners[apart].astype(np.int64) << 32 | (users[apart] + 1)
    owners[apart] = len(keys) + np.unique(pairs, return_inverse=True)[1]
    return owners
