"""Listing vectors from click sessions, after Grbovic and Cheng (KDD 2018)."""

from dataclasses import replace
from typing import Any

import numpy as np
import pyarrow as pa

from graphembed.engine.job import WarmStart
from graphembed.engine.objectives import SampledSoftmax
from graphembed.engine.terms import ExplicitNegatives, GlobalContext, GroupNegatives, RowLists, Term
from graphembed.engine.training import fit, with_summed_vectors
from graphembed.model.embedding import Embedding
from graphembed.model.listings import Listings, grown, joined_keys, with_listings
from graphembed.options.reading import SessionReading
from graphembed.options.sessions import EPOCHS, SessionOptions, TermWeights
from graphembed.readers.events import read_sessions
from graphembed.readers.listings import ListingTable, read_listings
from graphembed.readers.sessions import Sessions
from graphembed.recipes.growth import Updated, count_shares, join_keys, paces_of
from graphembed.recipes.run import Run
from walks.paths import Paths
from walks.support.buffers import codes_of
from walks.support.errors import InputError
from walks.support.options import takes

RATE, SAMPLED_SOFTMAX_RATE = 0.025, 0.005


@takes(SessionOptions)
def embed_sessions(log: Any, options: SessionOptions) -> Listings:
    """A vector for each item of a table of events. Bookings, regions and impressions each add their term."""
    with Run(options, SessionReading, log) as run:
        listings = _read_regions(options)
        sessions = read_sessions(log, **run.reading)
        run.console.say(f"Read {sessions.summary()}")
        run.check_keys(
            sessions.keys if listings is None else joined_keys(sessions.keys, listings, must_overlap=True)[0]
        )
        epochs = options.epochs or EPOCHS.over(len(sessions.rows))
        rate = SAMPLED_SOFTMAX_RATE if isinstance(run.objective, SampledSoftmax) else RATE
        run.settings = replace(run.settings, epochs=epochs, learning_rate=run.settings.learning_rate or rate)
        model = train_sessions(run, sessions, listings and listings.regions_of(sessions.keys))
    model = model if listings is None else with_listings(model, listings)
    return run.finish(model, recipe="sessions", **options.keywords(TermWeights))


def _read_regions(options: SessionOptions) -> ListingTable | None:
    if options.regions is None and options.region is not None:
        raise InputError("region= names a column of the listings file; give that file with regions=")
    return None if options.regions is None else read_listings(options.regions, item=options.item, region=options.region)


def train_sessions(
    run: Run[SessionOptions], sessions: Sessions, region_of: pa.Array | None, start: WarmStart | None = None
) -> Listings:
    weights = run.options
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


def update_sessions(run: Run[SessionOptions], old: Embedding, data: Any, freeze: bool) -> Updated:
    listings = _read_regions(run.options)
    log = read_sessions(data, **run.reading)
    run.console.say(f"Read {log.summary()}")
    base = old if listings is None else with_listings(old, listings)
    keys, rows = join_keys(run, base, log.keys, data)
    booked = np.where(log.booked < 0, -1, rows[log.booked])
    log = replace(log, keys=keys, rows=rows[log.rows], booked=booked, skipped_rows=rows[log.skipped_rows])
    columns = {name: grown(values, len(keys)) for name, values in base.columns.items()}

    # A cold-start estimate has no trained tables behind it.
    learnt = replace(base, trained=base.trained & ~base.columns.get("estimated", np.False_))
    paces = paces_of(learnt, count_shares(base, np.bincount(log.rows, minlength=len(keys))), freeze)
    new = train_sessions(run, log, columns.get("region"), WarmStart(learnt, paces))
    moved = (paces > 0) & np.asarray(new.trained) & ~(freeze & grown(old.trained, len(keys)))
    if "estimated" in columns:
        columns["estimated"] &= ~moved
        rows = np.flatnonzero(columns["estimated"])
        new.vectors[rows], new.trained[rows] = base.vectors[rows], True  # type: ignore[index]
    new.columns = columns | new.columns
    return new, moved
