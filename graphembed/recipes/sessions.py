"""Listing vectors from click sessions, after Grbovic and Cheng (KDD 2018)."""

from dataclasses import asdict, replace
from typing import Any

import numpy as np
import pyarrow as pa

from graphembed.engine.job import WarmStart
from graphembed.engine.objectives import SampledSoftmax
from graphembed.engine.terms import ExplicitNegatives, GlobalContext, GroupNegatives, RowLists, Term
from graphembed.engine.training import fit, with_summed_vectors
from graphembed.model.listings import Listings, joined_keys, with_listings
from graphembed.options.training import names_of
from graphembed.options.uses import SESSION_EPOCHS, SESSIONS, SessionOptions
from graphembed.readers.events import read_sessions
from graphembed.readers.listings import ListingTable, read_listings
from graphembed.readers.sessions import Sessions
from graphembed.recipes.run import Run, keywords_of
from walks.paths import Paths
from walks.support.buffers import codes_of
from walks.support.errors import InputError

RATE, SAMPLED_SOFTMAX_RATE = 0.025, 0.005


def embed_sessions(log: Any, *, regions: Any = None, region: str | int | None = None, **options: Any) -> Listings:
    """A vector for each item of a table of events. Bookings, regions and impressions each add their term.

    `regions` is a table of listings, in which `region` may choose the column. The options are those of
    `SessionOptions`, `read_sessions` (session, item, book, ...) and `Settings` (dimensions, seed, ...).
    """
    with Run(options, SESSIONS, [log, regions], names_of(SessionOptions), keywords_of(read_sessions)) as run:
        weights = SessionOptions(**run.groups[0])
        listings = read_regions(regions, region, run.groups[1])
        sessions = read_sessions(log, **run.groups[1])
        run.console.say(f"Read {sessions.summary()}")
        run.check_keys(
            sessions.keys if listings is None else joined_keys(sessions.keys, listings, must_overlap=True)[0]
        )
        epochs = run.given.get("epochs") or SESSION_EPOCHS.over(len(sessions.rows))
        rate = SAMPLED_SOFTMAX_RATE if isinstance(run.objective, SampledSoftmax) else RATE
        run.settings = replace(run.settings, epochs=epochs, learning_rate=run.settings.learning_rate or rate)
        model = train_sessions(run, sessions, listings and listings.regions_of(sessions.keys), weights)
    model = model if listings is None else with_listings(model, listings)
    return run.finish(model, recipe="sessions", **asdict(weights))


def read_regions(regions: Any, column: str | int | None, log_options: dict[str, Any]) -> ListingTable | None:
    if regions is None and column is not None:
        raise InputError("--region names a column of the listings file; give that file with --regions")
    return None if regions is None else read_listings(regions, item=log_options.get("item"), region=column)


def train_sessions(
    run: Run, sessions: Sessions, region_of: pa.Array | None, weights: SessionOptions, start: WarmStart | None = None
) -> Listings:
    booked = sessions.booked >= 0
    groups = np.full(len(sessions.keys), -1) if region_of is None else codes_of(region_of)
    bookings = RowLists(sessions.booked[booked], np.concatenate([[0], booked.cumsum()]))
    skips = RowLists(sessions.skipped_rows, sessions.skipped_offsets)
    found: dict[str, tuple[int, Term]] = {
        "bookings": (len(bookings.rows), GlobalContext(bookings, weight=weights.booked_weight)),
        "items with a region": (int((groups >= 0).sum()), GroupNegatives(groups, weight=weights.region_weight)),
        "skipped impressions": (len(skips.rows), ExplicitNegatives(skips, weight=weights.impression_weight)),
    }
    terms = [term for count, term in found.values() if count and term.weight]
    states = (
        f"{term.name} {'on' if term in terms else 'off'} ({count:,} {what})" for what, (count, term) in found.items()
    )
    run.console.say(f"Terms: {', '.join(states)}")
    corpus = Paths(sessions.keys, sessions.rows, sessions.offsets, weights=np.where(booked, weights.oversample, 1))
    model = fit(corpus, replace(run.settings, loss=[run.objective, *run.terms, *terms]), start)
    return with_summed_vectors(model).as_type(Listings)
