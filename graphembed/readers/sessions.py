"""Events to sessions: order them, cut them, and tell clicks from skips."""

from dataclasses import dataclass
from enum import IntEnum

import numpy as np

from walks.support.keys import Keys

LOW_HALF = 2**32 - 1


class Event(IntEnum):
    CLICK = 0
    BOOK = 1
    IMPRESSION = 2
    IGNORE = 3


@dataclass(frozen=True, eq=False)
class Sessions:
    """Session s is `rows[offsets[s]:offsets[s + 1]]`: its clicks in time order, then its booking if it has one.

    No session is empty. An item that was only ever shown has a key, and occurs in `skipped_rows` alone.
    """

    keys: Keys
    rows: np.ndarray  # int32
    offsets: np.ndarray  # int64
    booked: np.ndarray  # int32, a row or -1 for each session
    skipped_rows: np.ndarray  # int32, shown and neither clicked nor booked
    skipped_offsets: np.ndarray  # int64
    layout: str = ""  # how the log was read

    def __len__(self) -> int:
        return len(self.booked)

    def summary(self) -> str:
        bookings = np.count_nonzero(self.booked >= 0)
        return (
            f"{len(self):,} sessions, {len(self.keys):,} items, {len(self.rows) - bookings:,} clicks, "
            f"{bookings:,} bookings, {len(self.skipped_rows):,} skipped impressions"
        ) + (f" ({self.layout})" if self.layout else "")


def cut_sessions(
    keys: Keys,
    owners: np.ndarray,
    items: np.ndarray,
    times: np.ndarray,
    events: np.ndarray,
    *,
    gap: float,
    min_dwell: float,
    layout: str = "",
) -> Sessions:
    """Each owner's events, cut after bookings and at every pause of `gap`. All times are in seconds."""
    order = _chronological(owners, times, events == Event.BOOK)
    items, times, events = items[order], times[order], events[order]
    arrivals = _changes(owners[order])
    arrivals[1:] |= np.diff(times) >= gap
    visits = np.cumsum(arrivals)
    pairs = _packed(visits, items)
    bookings, shown = events == Event.BOOK, events == Event.IMPRESSION

    acts = np.flatnonzero(~shown)
    skips = np.flatnonzero(shown)
    met = np.sort(pairs[acts])
    skips = skips[met.take(np.searchsorted(met, pairs[skips]), mode="clip") != pairs[skips]]
    # A booking ends its session, unless another follows with no click between.
    endings = acts[bookings[acts] & ~np.append(bookings[acts[1:]], False)]
    arrivals[endings[endings < len(order) - 1] + 1] = True
    acts = _merge_repeats(acts, pairs, bookings)
    if min_dwell:
        brief = (np.diff(times[acts]) < min_dwell) & (np.diff(visits[acts]) == 0) & ~bookings[acts[:-1]]
        acts = _merge_repeats(acts[np.append(~brief, True)], pairs, bookings)

    parts = np.cumsum(arrivals)
    offsets = np.append(np.flatnonzero(_changes(parts[acts])), len(acts))
    lasts = acts[offsets[1:] - 1]

    # What was shown after a visit's last booking, with no click to follow, stays with that booking.
    homes = np.searchsorted(parts[lasts], parts[skips], "right") - 1
    skipped = np.sort(_packed(homes, items[skips])[visits[lasts][homes] == visits[skips]])
    skipped = skipped[_changes(skipped)]
    skipped_offsets = np.searchsorted(skipped >> 32, np.arange(len(offsets)))
    booked = np.where(bookings[lasts], items[lasts], -1).astype(np.int32)
    skipped_rows = (skipped & LOW_HALF).astype(np.int32)
    return Sessions(keys, items[acts].astype(np.int32), offsets, booked, skipped_rows, skipped_offsets, layout)


def _chronological(owners: np.ndarray, times: np.ndarray, bookings: np.ndarray) -> np.ndarray:
    """By owner, then time. Events of one instant keep the log's order, with bookings last."""
    order = np.sort(_packed(2 * owners.astype(np.int64) + bookings, np.arange(len(owners)))) & LOW_HALF
    # Complex numbers sort by real part, then imaginary, and the stable sort is quick on what is nearly in order.
    return order[np.argsort((owners + 1j * times)[order], kind="stable")]


def _merge_repeats(acts: np.ndarray, pairs: np.ndarray, bookings: np.ndarray) -> np.ndarray:
    """The first of each run of acts on one item. It is marked in `bookings` if any of the run is."""
    firsts = np.flatnonzero(_changes(pairs[acts]))
    bookings[acts[firsts]] = np.logical_or.reduceat(bookings[acts], firsts)
    return acts[firsts]


def _packed(high: np.ndarray, low: np.ndarray) -> np.ndarray:
    """Two numbers in one, since sorting plain integers is many times faster than sorting by two keys."""
    return high.astype(np.int64) << 32 | low


def _changes(values: np.ndarray) -> np.ndarray:
    changed = np.ones(len(values), bool)
    changed[1:] = values[1:] != values[:-1]
    return changed
