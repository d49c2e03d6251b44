"""The roles of the columns in a log of clicks."""

from typing import Any

from graphembed.options.reading import PairReading
from graphembed.options.sessions import SessionInput
from graphembed.readers.event_kinds import find_events
from graphembed.tables import clues, form_clues
from graphembed.tables.columns import plain
from graphembed.tables.doubts import Answer, Doubt
from graphembed.tables.forms import BASKETS
from graphembed.tables.naming import find_baskets, find_keys, find_times
from graphembed.tables.table import Table, read_table
from graphembed.tables.times import settle_time_column, time_candidates
from graphembed.tables.vocabulary import EVENT, ITEM, ITEM_FEATURE_NAMES, SESSION, TIME, USER
from walks.support.errors import InputError

ROLES = (SESSION, USER, ITEM, TIME, EVENT)
ONE_USER = Answer({"one_user": True}, "if it is one visitor's log")


def read_click_table(data: Any, options: SessionInput) -> Table:
    """A table with a column of items, and one of sessions or users unless it is a single visitor's."""
    if options.baskets and options.demands("baskets"):
        options.refuse("baskets, which hold only items", *(role.name for role in ROLES), "one_user")
    if options.one_user and options.demands("session", "user"):
        raise InputError("one_user=True says that the log names no user or session; leave out one of the options")
    roles = [role.chosen(getattr(options, role.name)) for role in ROLES]
    session, user, item, time, event = roles
    reading = options.keywords(PairReading)
    table = read_table(data, roles=roles, baskets=options.baskets, workers=options.workers, **reading)
    if table.is_reshaped:
        table.roles = {0: session.name, 1: item.name}
        return table

    owners = [] if options.one_user and options.demands("one_user") else [session, user]
    if owners and options.session is None and options.user is not None and table.find(user) is not None:
        owners = [user]
    table.find_all(*owners, item, time, event)
    find_keys(table, *owners, item)
    if owners and owner_column(table) is None:
        table.earlier_roles = {at: role for at, role in table.earlier_roles.items() if role}
        table.find(session)
        find_baskets(table, session)
    is_pair = len(table.columns) == 2 and (table.names is None or table.lists)
    if owners and is_pair and "user" not in table.places:
        table.require(session, item)
    find_times(table, [at for at, role in table.roles.items() if role != "event"], ask=options.time is not False)
    lacks_owner = bool(owners) and owner_column(table) is None and not (options.one_user or _is_one_visitors(table))
    if lacks_owner or "item" not in table.places:
        raise _unsettled(table, lacks_owner)
    settle_time_column(table, options)
    if "event" not in table.places:
        find_events(table)
    if "event" in table.places:
        table.drop_incomplete(table.places["event"])
    return table


def owner_column(table: Table) -> int | None:
    """The column of sessions, or else of users."""
    return table.places.get("session", table.places.get("user"))


def _is_one_visitors(table: Table) -> bool:
    """Whether a log with times has only columns that tell of the item, as a list of someone's plays has."""
    of_items = {*ITEM.names, *ITEM_FEATURE_NAMES, "album", "title"}
    return "time" in table.places and all(plain(table.heading(at)) in of_items for at in table.unused)


def _unsettled(table: Table, lacks_owner: bool) -> Doubt:
    """One question about every role that the log needs and lacks."""
    missing = ["session"] if lacks_owner else []
    if "item" not in table.places:
        missing.append("item")
    candidates = [] if "time" in table.places else time_candidates(table)
    times = [at for at in candidates if clues.holds_times(table, at)][:1]
    free = [at for at in table.unused if at not in times and not clues.holds_events(table, at)]

    answers = [BASKETS] if table.names is None and form_clues.may_be_baskets(table) else []
    for columns in clues.likely_keys(table, free, len(missing), one_set=False)[: 1 if lacks_owner else None]:
        chosen = {role: table.choice(at) for role, at in zip([*missing, "time"], [*columns, *times], strict=False)}
        answers.append(Answer(chosen, "if those are sessions" if lacks_owner else ""))
        if lacks_owner:
            by_user = {"user" if role == "session" else role: choice for role, choice in chosen.items()}
            answers.append(Answer(by_user, "if they are users"))
    if missing == ["session"]:
        answers.append(ONE_USER)
    lacks = " and no ".join("session or user column" if role == "session" else "item column" for role in missing)
    options = " and ".join("session= or user=" if role == "session" else "item=" for role in missing)
    return table.doubt(f"it has no {lacks}; choose with {options}; {table.listing()}", *answers)
