"""Events to sessions: order them, cut them, and tell clicks from skips."""

from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np

from graphembed.data.event_log import LOW_HALF, Event, EventLog, pair_codes
from graphembed.data.schema import Schema
from graphembed.support.sparse import runs
from walks.support.errors import InputError
from walks.support.keys import Keys

# A visitor may have this many clicks, or this many times what nine in ten stay within, or this share of the log.
MANY_CLICKS = 100
TIMES_THE_USUAL = 10
LARGEST_SHARE = 0.002


class ClickLog(NamedTuple):
    """A log as it was read, whose users are its sessions if it names them, and what else cutting it takes."""

    events: EventLog
    dates: np.ndarray  # for each event: its time, or where times count from their session's start, the day
    dated: bool  # whether those are times at all, or only the order of the rows
    visitors: np.ndarray  # for each event: the number of the user, or else of the session
    gap: float  # the pause in seconds that ends a session


@dataclass(frozen=True, eq=False)
class Sessions:
    """Session s is `rows[offsets[s]:offsets[s + 1]]`: its clicks in time order, then its booking if it has one.

    No session is empty. An item that was only ever shown has a key, and occurs in `skipped_rows` alone.
    """

    keys: Keys
    rows: np.ndarray  # int32
    offsets: np.ndarray  # int64
    booked: np.ndarray  # int32, a row or -1 for each session
    skipped_rows: np.ndarray  # int32, disliked, or shown and neither clicked nor booked
    skipped_offsets: np.ndarray  # int64
    streaks: np.ndarray  # int32, for each of `rows`, how many clicks in a row it stands for
    starts: np.ndarray  # float64, when each session began
    visitors: np.ndarray  # for each session, a number that a user's sessions share
    dated: bool  # whether `starts` are times, or only say which session came first
    schema: Schema = field(default_factory=Schema)

    def __len__(self) -> int:
        return len(self.booked)

    def summary(self) -> str:
        bookings = np.count_nonzero(self.booked >= 0)
        text = f"{len(self):,} sessions, {len(self.keys):,} items, {len(self.rows) - bookings:,} clicks, "
        text += f"{bookings:,} bookings, {len(self.skipped_rows):,} skipped impressions"
        return f"{text} ({self.schema.summary})" if self.schema.summary else text

    def take(self, sessions: np.ndarray, longest: np.ndarray | None = None) -> "Sessions":
        """These sessions, by number or by mask, each with at most the latest `longest` of its rows."""
        places, offsets = _stretches(self.offsets, sessions, longest)
        skips, skipped_offsets = _stretches(self.skipped_offsets, sessions)
        return Sessions(
            self.keys,
            rows=self.rows[places],
            offsets=offsets,
            booked=self.booked[sessions],
            skipped_rows=self.skipped_rows[skips],
            skipped_offsets=skipped_offsets,
            streaks=self.streaks[places],
            starts=self.starts[sessions],
            visitors=self.visitors[sessions],
            dated=self.dated,
        )

    def oldest_first(self) -> "Sessions":
        return self.take(np.argsort(self.starts, kind="stable"))

    def renumbered(self, keys: Keys, rows: np.ndarray) -> "Sessions":
        """The same sessions over other keys, given the row there of each key here."""
        booked = np.where(self.booked < 0, -1, rows[self.booked])
        return replace(self, keys=keys, rows=rows[self.rows], booked=booked, skipped_rows=rows[self.skipped_rows])

    def every_click(self) -> tuple[np.ndarray, np.ndarray]:
        """Offsets and rows in which an item stands again each time that it was clicked again."""
        return np.append(0, self.streaks.cumsum())[self.offsets], self.rows.repeat(self.streaks)

    def bounded(self) -> "Sessions":
        """With only the latest clicks of a visitor who has far more than the others, as a crawler does."""
        lengths = np.diff(self.offsets)
        totals = np.bincount(self.visitors, lengths).astype(np.int64)
        most = max(MANY_CLICKS, TIMES_THE_USUAL * np.quantile(totals[totals > 0], 0.9, method="lower"))
        most = max(most, int(LARGEST_SHARE * totals.clip(max=most).sum()))
        if totals.max() <= most and self.streaks.max() <= MANY_CLICKS:
            return self
        order = np.lexsort((self.starts, self.visitors))
        clicks_after = np.empty_like(lengths)  # of each session, by the same visitor
        clicks_after[order] = totals.cumsum()[self.visitors[order]] - lengths[order].cumsum()
        is_kept = clicks_after < most
        kept = self.take(is_kept, most - clicks_after[is_kept])
        return replace(kept, streaks=kept.streaks.clip(max=MANY_CLICKS))


def cut_sessions(read: ClickLog, min_dwell: float) -> Sessions:
    """Each owner's events, cut after bookings and at every long pause."""
    log = read.events
    assert log.times is not None and log.kinds is not None
    order = log.chronological()
    items = log.item_rows[order]
    times = log.times[order]
    kinds = log.kinds[order]
    arrivals = _changes(log.user_rows[order])
    arrivals[1:] |= np.diff(times) >= read.gap
    visits = np.cumsum(arrivals)
    pairs = pair_codes(visits, items)
    bookings = kinds == Event.BOOK
    clicks = kinds == Event.CLICK
    clicks &= ~_among(pairs, pairs[kinds == Event.DISLIKE])  # a look at what was then rejected is no like

    acts = np.flatnonzero(clicks | bookings)
    skips = np.flatnonzero(kinds > Event.BOOK)
    if not len(acts):
        raise InputError("every click in the log is on an item that its visitor also disliked")
    skips = skips[~_among(pairs[skips], pairs[acts])]
    # A booking ends its session, unless another follows with no click between.
    endings = acts[bookings[acts] & ~np.append(bookings[acts[1:]], False)]
    arrivals[endings[endings < len(order) - 1] + 1] = True
    streaks = clicks.astype(np.int32)
    acts = _merge_repeats(acts, pairs, bookings, streaks)
    if min_dwell:
        brief = (np.diff(times[acts]) < min_dwell) & (np.diff(visits[acts]) == 0) & ~bookings[acts[:-1]]
        acts = _merge_repeats(acts[np.append(~brief, True)], pairs, bookings, streaks)

    parts = np.cumsum(arrivals)
    offsets = np.append(np.flatnonzero(_changes(parts[acts])), len(acts))
    firsts = order[acts[offsets[:-1]]]  # rows of the log
    lasts = acts[offsets[1:] - 1]  # places in the order

    # What was shown after a visit's last booking, with no click to follow, stays with that booking.
    homes = np.searchsorted(parts[lasts], parts[skips], "right") - 1
    in_same_visit = visits[lasts][homes] == visits[skips]
    skipped = np.sort(pair_codes(homes, items[skips])[in_same_visit])
    skipped = skipped[_changes(skipped)]
    return Sessions(
        log.items,
        rows=items[acts].astype(np.int32),
        offsets=offsets,
        booked=np.where(bookings[lasts], items[lasts], -1).astype(np.int32),
        skipped_rows=(skipped & LOW_HALF).astype(np.int32),
        skipped_offsets=np.searchsorted(skipped >> 32, np.arange(len(offsets))),
        streaks=streaks[acts].clip(1),
        starts=read.dates[firsts],
        visitors=read.visitors[firsts],
        dated=read.dated,
        schema=log.schema,
    )


def _merge_repeats(acts: np.ndarray, pairs: np.ndarray, bookings: np.ndarray, streaks: np.ndarray) -> np.ndarray:
    """The first of each run of acts on one item. In `bookings` and `streaks` it now stands for the whole run."""
    firsts = np.flatnonzero(_changes(pairs[acts]))
    bookings[acts[firsts]] = np.logical_or.reduceat(bookings[acts], firsts)
    streaks[acts[firsts]] = np.add.reduceat(streaks[acts], firsts)
    return acts[firsts]


def _stretches(
    offsets: np.ndarray, chosen: np.ndarray, longest: np.ndarray | None = None
) -> tuple[np.ndarray, np.ndarray]:
    """The places of the chosen lists' last entries, and their new offsets."""
    lengths = np.diff(offsets)[chosen].clip(0, longest)
    return runs(offsets[1:][chosen] - lengths, lengths)


def _among(values: np.ndarray, others: np.ndarray) -> np.ndarray:
    """As `np.isin`, which is many times slower on packed numbers."""
    others = np.sort(np.append(others, -1))
    return others.take(np.searchsorted(others, values), mode="clip") == values


def _changes(values: np.ndarray) -> np.ndarray:
    """Whether each value differs from the one before it, as the first does."""
    changed = np.ones(len(values), bool)
    changed[1:] = values[1:] != values[:-1]
    return changed
