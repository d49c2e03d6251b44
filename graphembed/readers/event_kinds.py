"""Telling a click log's clicks, bookings, impressions and dislikes apart."""

from collections.abc import Iterable
from fnmatch import fnmatchcase

import numpy as np

from graphembed.data.event_log import Event
from graphembed.options.reading import SessionReading, Values
from graphembed.tables import clues
from graphembed.tables.amounts import coded
from graphembed.tables.columns import plain
from graphembed.tables.doubts import Answer, Doubt
from graphembed.tables.table import Table
from graphembed.tables.vocabulary import (
    EVENT,
    EVENT_WEIGHTS,
    ITEM_FEATURE_NAMES,
    is_named_against,
    is_named_rating,
    is_named_vote,
    usual_weight,
    yes_or_no,
)
from walks.support.errors import InputError

VIEWS = ("view", "views", "viewed")
# The option of each kind. Where a value fits two patterns, the earlier wins.
OPTIONS = {kind: kind.name.lower() for kind in (Event.DISLIKE, Event.BOOK, Event.IMPRESSION, Event.CLICK, Event.IGNORE)}
VALUES_SHOWN = 30
LIKED_FROM = 0.75  # of the highest rating
Patterns = dict[Event, list[str]]


def usual_kind(value: str) -> Event | None:
    """The kind of a usual event, which follows from what it counts for in a shop's log."""
    weight = usual_weight(value)
    if weight is None:
        return None
    if weight > 0:
        return Event.BOOK if weight == EVENT_WEIGHTS["purchase"] else Event.CLICK
    if weight >= EVENT_WEIGHTS["skip"]:
        return Event.IMPRESSION
    return Event.DISLIKE if weight == EVENT_WEIGHTS["dislike"] else Event.IGNORE


def find_events(table: Table) -> None:
    """Look for kinds of event under an unusual heading, or impressions and dislikes would pass for clicks."""
    for at in table.undecided:
        if plain(table.heading(at)) not in ITEM_FEATURE_NAMES and clues.holds_events(table, at):
            table.take(EVENT, at)
            return
    for at in table.undecided:
        name = table.heading(at)
        is_opinion = is_named_rating(name) or (is_named_vote(name) and not is_named_against(name))
        if is_opinion and clues.holds_opinions(table, at):
            raise table.doubt(
                f"{name!r} seems to say which items were liked",
                Answer({"event": name, "click": _likes(table, at), "dislike": "*"}),
                Answer({"event": name, "click": "*"}, "to count every row"),
            )


def _likes(table: Table, at: int) -> str:
    """The values of a column of opinions that are likes, as `click` takes them."""
    values = sorted(clues.filled_values(table, at))
    numbers = clues.sampled_numbers(table, at)
    if numbers is None:
        return ",".join(value for value in values if yes_or_no(value) == 1)
    line = LIKED_FROM * clues.without_extremes(numbers).max()
    likes = [value for value in values if value[-1].isdigit() and float(value.replace(",", ".")) >= line]
    return ",".join(value.replace(",", "?") for value in likes)


def read_kinds(table: Table, options: SessionReading) -> np.ndarray:
    """The `Event` of each row."""
    patterns = {kind: patterns_of(getattr(options, name)) for kind, name in OPTIONS.items()}
    demanded = [kind for kind, name in OPTIONS.items() if patterns[kind] and options.demands(name)]
    at = table.places.get("event")
    if at is None:
        if demanded:
            raise InputError(f"{table.name} has no column of events; name it with event=; {table.listing()}")
        return np.full(len(table), Event.CLICK, np.int8)

    values, codes = coded(table, at)
    listing = ", ".join(f"{value!r:.60}" for value in sorted(values[:VALUES_SHOWN]))
    if len(values) > VALUES_SHOWN:
        listing += ", ..."
    kinds = {value: _kind(value.casefold(), patterns) for value in values}
    unknown = [value for value, kind in kinds.items() if kind is None]
    if "" in unknown:
        error = table.error(int(np.argmax(codes == values.index(""))), "the event is missing")
        raise Doubt(error, *table.skipping, remedy="fill it in")
    if unknown:
        complaint = f"is of no known kind (the log holds {listing})"
        error = table.bad_cell(int(np.argmax(codes == values.index(unknown[0]))), at, complaint)
        raise _unknown_events(error, unknown, patterns)
    for kind in demanded:
        if kind is not Event.IGNORE and kind not in kinds.values() and not table.is_partial:
            raise InputError(f"{table.name} has no event that {OPTIONS[kind]}= names; it holds {listing}")
    _check_views(table, kinds, patterns)
    return np.array(list(kinds.values()), np.int8)[codes]


def _unknown_events(error: InputError, unknown: list[str], patterns: Patterns) -> Doubt:
    can_be_listed = len(unknown) <= VALUES_SHOWN // 3 and all("," not in value for value in unknown)
    answers = []
    for kind, condition in ((Event.CLICK, "if they show interest"), (Event.IGNORE, "to leave them out")):
        earlier = [pattern for pattern in patterns[kind] if "," not in pattern]
        answers.append(Answer({OPTIONS[kind]: ",".join([*earlier, *(unknown if can_be_listed else "*")])}, condition))
    return Doubt(error, *answers, remedy="name it with book=, impression= or dislike=")


def _check_views(table: Table, kinds: dict[str, Event | None], patterns: Patterns) -> None:
    """Beside clicks, a view may be what was only shown."""
    clicks = [value for value, kind in kinds.items() if kind is Event.CLICK]
    views = [value for value in clicks if plain(value) in VIEWS]
    if not views or not any(plain(value).startswith("click") for value in clicks):
        return
    if not any(fnmatchcase(views[0].casefold(), pattern) for pattern in patterns[Event.CLICK]):
        as_clicks = ",".join([*(pattern for pattern in patterns[Event.CLICK] if "," not in pattern), *views])
        raise Doubt(
            f"{table.name} holds both views and clicks",
            Answer({"impression": ",".join(views)}, "if a view is an item shown"),
            Answer({"click": as_clicks}, "if it is a visit to the item"),
        )


def patterns_of(values: Values) -> list[str]:
    """Each value whole, and also cut at its commas."""
    listed = values if isinstance(values, Iterable) and not isinstance(values, str) else [values]
    texts = [str(value) for value in listed if value is not None]
    parts = [part.strip().casefold() for text in texts for part in (text, *text.split(","))]
    return list(dict.fromkeys(parts))


def _kind(value: str, patterns: Patterns) -> Event | None:
    """A value that is named in full comes first. `*` alone takes what nothing else does.

    An option adds to the usual values of its kind, unless `*` is there to take them.
    """
    named = [kind for kind in patterns if value in patterns[kind]]
    if len(named) > 1:
        raise InputError(f"the event {value!r} cannot be both {OPTIONS[named[0]]}= and {OPTIONS[named[1]]}=")
    if named:
        return named[0]
    usual = usual_kind(value)
    is_usual_open = usual is not None and not patterns[usual]
    if usual is Event.DISLIKE and is_usual_open:  # a pattern such as "*like*" is not meant for it
        return usual
    for kind, shapes in patterns.items():
        if any(fnmatchcase(value, shape) for shape in shapes if shape != "*"):
            return kind
    rest = [kind for kind in patterns if "*" in patterns[kind]]
    return rest[0] if rest and not is_usual_open else usual
