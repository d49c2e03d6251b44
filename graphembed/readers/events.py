"""Reading a log of clicks, bookings and impressions."""

import math
from collections.abc import Iterable, Mapping
from fnmatch import fnmatchcase
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from graphembed.options.reading import GAP, Remembered
from graphembed.readers.log_columns import ITEM, TIME, USER, check_named, filled, read_times
from graphembed.readers.sessions import Event, Events, Sessions, cut_sessions
from graphembed.tables.columns import Choice, Role, plain
from graphembed.tables.table import Table, read_table
from graphembed.tables.times import UNITS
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
    Event.DISLIKE: Role("dislike", "dislike disliked thumbsdown downvote hide notinterested").names,
}
PRECEDENCE = (Event.DISLIKE, Event.BOOK, Event.IMPRESSION, Event.CLICK, Event.IGNORE)  # where patterns overlap
DURATIONS = {"days": 86_400, "hours": 3600, "minutes": 60}
DATE = Role("date", "date day eventdate")
EARLIEST_EPOCH = 1e8  # seconds, in 1973: smaller times count from something else, such as their session's start
# What logs write for a user who has not signed in, beside an empty cell.
NOBODY = ("0", "-1", "anon", "anonymous", "guest", "unknown")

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
    dislike: Values = None,
    ignore: Values = None,
    gap: float | None = None,
    min_dwell: float = 0,
    time_format: str | None = None,
    **layout: Any,
) -> Sessions:
    """The sessions of a table of events, whose rows may come in any order.

    `click`, `book`, `impression`, `dislike` and `ignore` list the event column's values, and may hold `*`.
    `gap` is the pause in minutes that ends a session: 30 for users, and none where the log names sessions.
    A click is dropped if the next follows within `min_dwell` seconds. `layout` is as for any table.
    """
    if isinstance(data, Sessions):
        return data
    check_number("gap", GAP if gap is None else gap, 0.001)
    check_number("min_dwell", min_dwell, 0)
    columns = {"session": session, "user": user, "item": item, "time": time, "event": event}
    values = {"click": click, "book": book, "impression": impression, "dislike": dislike, "ignore": ignore}
    return cut_sessions(_read_events(data, columns | values, time_format, gap, min_dwell, **layout), min_dwell)


class Histories(NamedTuple):
    """What each session has done so far, oldest first: `items[rows[offsets[s]:offsets[s + 1]]]` for `names[s]`."""

    names: Keys
    items: Keys
    offsets: np.ndarray
    rows: np.ndarray
    strengths: np.ndarray  # -1 for a dislike, and 1 for a click or a booking


def read_histories(data: Any, first_reading: Mapping[str, Any], **layout: Any) -> Histories:
    """A log of sessions that are still going on, so none is cut. It may use the names that the model's own log did."""
    names = {
        name: [Remembered(each) for each in value] if isinstance(value, list) else Remembered(value)
        for name, value in first_reading.items()
        if isinstance(value, str) or name in map(_option, Event)
    }
    log = _read_events(data, names, first_reading.get("time_format"), math.inf, **layout)
    if log.owners.max() >= len(log.names):
        raise InputError("two users share a session's id here; give each session an id of its own")
    order = log.chronological()
    order = order[log.kinds[order] != Event.IMPRESSION]
    offsets = np.searchsorted(log.owners[order], np.arange(len(log.names) + 1))
    strengths = np.where(log.kinds[order] == Event.DISLIKE, -1, 1)
    return Histories(log.names, log.keys, offsets, log.items[order], strengths)


def _read_events(
    data: Any, names: Mapping[str, Any], time_format: str | None, gap: float | None, min_dwell: float = 0, **layout: Any
) -> Events:
    """`names` has the options that name columns and kinds of event."""
    roles = [role.chosen(names.get(role.name)) for role in (SESSION, USER, ITEM, TIME, EVENT)]
    table = read_table(data, roles=roles, **layout)
    by_user = names.get("session") is None and names.get("user") is not None and table.find(roles[1]) is not None
    at = _find_columns(table, roles[by_user:])
    kinds = _events(table, at.get("event"), {kind: _patterns(names.get(_option(kind))) for kind in PRECEDENCE})
    if not (kinds <= Event.BOOK).any():
        raise InputError(f"{table.name} holds no clicks or bookings; name their values with click= and book=")
    notes = []
    if (ignored := kinds == Event.IGNORE).any():
        table, kinds = table.select(~ignored), kinds[~ignored]
        notes.append(f"{np.count_nonzero(ignored):,} events ignored")
    if dislikes := np.count_nonzero(kinds == Event.DISLIKE):
        notes.append(f"{dislikes:,} dislikes count as skips")

    gap = gap or (math.inf if "session" in at else GAP)
    if "time" in at:
        dates = times = read_times(table, at["time"], time_format)
        notes.append(f"times span {_duration(np.ptp(times))}")
        if times.max() < EARLIEST_EPOCH and (date_at := table.find(DATE)) is not None:
            dates = read_times(table, date_at, None if time_format in UNITS else time_format)
    elif gap < math.inf or min_dwell or table.unused:
        raise InputError(f"{table.name} has no column of times; name it with time=; {table.listing()}")
    else:
        dates = times = np.arange(len(table), dtype=np.float64)
        notes.append("no times, so in the order of the rows")
    if gap < math.inf:
        notes.append(f"cut at pauses of {gap:g} minutes")
    keys, items = _sorted_keys(table, at["item"])
    who = _owners(table, at.get("session"), at.get("user"))
    return Events(keys, items, kinds, times, dates, *who, 60 * gap, "; ".join([table.summary(), *notes]))


def _duration(seconds: float) -> str:
    unit, length = next((each for each in DURATIONS.items() if seconds >= 2 * each[1]), ("seconds", 1))
    return f"{seconds / length:,.0f} {unit}"


def _option(kind: Event) -> str:
    return kind.name.lower()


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
    return [
        (Remembered if isinstance(value, Remembered) else str)(part.strip().casefold())
        for value in listed
        for part in {str(value), *str(value).split(",")}
    ]


def _events(table: Table, at: int | None, patterns: dict[Event, list[str]]) -> np.ndarray:
    required = [kind for kind in patterns if not all(isinstance(each, Remembered) for each in patterns[kind])]
    if at is None:
        if required:
            raise InputError(f"{table.name} has no column of events; name it with event=; {table.listing()}")
        return np.full(len(table), Event.CLICK, np.int8)
    column = table.text(at).combine_chunks().dictionary_encode()
    values, codes = column.dictionary.to_pylist(), column.indices.to_numpy()
    found = ", ".join(f"{value!r:.60}" for value in sorted(values[:30])) + ", ..." * (len(values) > 30)
    meanings = [_meaning(value.casefold(), patterns) for value in values]
    if None in meanings:
        options = "click=, book=, impression=, dislike= or ignore="
        complaint = f"is of no known kind; name it with {options}; the log holds {found}"
        raise table.bad_cell(int(np.argmax(codes == meanings.index(None))), at, complaint)
    for kind in required:
        if kind is not Event.IGNORE and kind not in meanings:
            raise InputError(f"{table.name} has no event that {_option(kind)}= names; it holds {found}")
    clicks = {plain(value) for value, meaning in zip(values, meanings, strict=True) if meaning is Event.CLICK}
    if not patterns[Event.CLICK] and clicks & {*VIEWS} and any(name.startswith("click") for name in clicks):
        raise InputError(f"{table.name} holds both views and clicks; pass impression='view' or click='view,click'")
    return np.array(meanings, np.int8)[codes]


def _meaning(value: str, patterns: dict[Event, list[str]]) -> Event | None:
    """A value that is named in full comes first. `ignore="*"` takes what nothing else does."""
    named = [kind for kind in patterns if value in patterns[kind]]
    if len(named) > 1:
        raise InputError(f"the event {value!r} cannot be both {_option(named[0])}= and {_option(named[1])}=")
    matched = [kind for kind in patterns if any(fnmatchcase(value, shape) for shape in patterns[kind] if shape != "*")]
    usual = [kind for kind, names in USUAL_EVENTS.items() if not patterns[kind] and plain(value) in names]
    rest = [kind for kind in patterns if "*" in patterns[kind]]
    rejections = [kind for kind in usual if kind is Event.DISLIKE]  # "*like*" is not meant to take them in
    return next(iter(named + rejections + matched + usual + rest), None)


def _sorted_keys(table: Table, at: int) -> tuple[Keys, np.ndarray]:
    """Numbered in sorted order, so that the order of the log's rows leaves no trace."""
    keys, (rows,) = table.keys(at)
    order = pc.sort_indices(keys.values).to_numpy()
    rank = np.empty(len(order), np.int32)
    rank[order] = np.arange(len(order))
    return keys.take(order), rank[rows]


def _owners(table: Table, session_at: int | None, user_at: int | None) -> tuple[np.ndarray, Keys, np.ndarray]:
    """The number of each event's session or user, their names, and a number that all of a user's events share.

    Two users never share a session, though they may share its id.
    """
    at = session_at if session_at is not None else user_at
    assert at is not None
    keys, owners = _sorted_keys(table, at)
    check_named(table, at, keys, owners)
    if session_at is None or user_at is None:
        return owners, keys, owners
    names = filled(table.text(user_at).combine_chunks())
    users = codes_of(names)
    named = users >= 0
    someone = np.full(len(keys), -1)
    someone[owners[named]] = users[named]
    shared = np.zeros(len(keys), bool)
    shared[owners[named & (someone[owners] != users)]] = True
    apart = shared[owners]
    pairs = owners[apart].astype(np.int64) << 32 | (users[apart] + 1)
    owners[apart] = len(keys) + np.unique(pairs, return_inverse=True)[1]
    signed_in = named & ~pc.is_in(pc.ascii_lower(names), pa.array(NOBODY)).to_numpy(zero_copy_only=False)
    return owners, keys, np.where(signed_in, owners.max() + 1 + users, owners)
