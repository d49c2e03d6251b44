"""The options that say how to read each kind of input. Where one is None, the input decides."""

from collections.abc import Callable, Iterable
from typing import Any

from walks.support.options import Options, option

GAP = 30.0  # minutes

Choice = str | int | None
Values = str | int | Iterable[str | int] | None


class Remembered(str):
    """A column or a value that was named for a model's first input. An update's input need not have it."""


def column(holding: str) -> Any:
    return option(f"The column of {holding}, by name or by number from 1.", metavar="COLUMN")


def events(meaning: str) -> Any:
    return option(f"A kind of event {meaning}. * matches any text.", metavar="VALUE", multiple=True)


class TableReading(Options):
    heading = "Reading the input"
    header: bool | None = option("Whether row 1 names the columns.", flags=("--header/--no-header",))
    delimiter: str | None = option("What separates the cells.", shown="from the file")


class WeightReading(TableReading):
    weight: Choice = column("weights")
    weighted: bool | None = option(
        "Whether to use weights.", shown="if the file has them", flags=("--weighted/--unweighted",)
    )


class GraphReading(WeightReading):
    source: Choice = column("sources")
    target: Choice = column("targets")
    directed: bool | None = option(
        "Whether edges point one way.", shown="if the file says so", flags=("--directed/--undirected",)
    )


class LogReading(TableReading):
    user: Choice = column("users")
    item: Choice = column("items")
    time: Choice = column("times")
    time_format: str | None = option("How to read times that could mean two things; the error lists the choices.")


class InteractionReading(LogReading, WeightReading):
    pass


class SessionReading(LogReading):
    session: Choice = column("sessions")
    event: Choice = column("kinds of event")
    click: Values = events("that is a click")
    book: Values = events("that is a booking")
    impression: Values = events("that is an item shown")
    ignore: Values = events("to leave out")
    gap: float | None = option(
        "A pause of this many minutes ends a session.", shown=f"{GAP:g}, or none if the log names sessions"
    )
    min_dwell: float = option("Drop a click if the next follows this soon.", default=0, metavar="SECONDS")


class LabelReading(TableReading):
    key: Choice = column("keys")
    label: Choice = column("labels")


class TextReading(Options):
    heading = "Reading the text"
    min_count: int = option("Drop words that occur less often.", default=5)
    max_vocab: int | None = option("Keep only this many of the commonest words.")
    lowercase: bool = option("Lower-case raw prose and strip its punctuation.", default=False)
    phrases: bool = option("Join words that go together, as in new_york.", default=False)
    phrase_threshold: float | None = option("Higher joins fewer.", shown="from the data")
    segment: str | Callable[[str], Iterable[str]] | None = option(
        "How to find the words.", choices=("chinese", "japanese", "spaces")
    )
