"""The options that every kind of training takes. They are checked here, before any work and without Numba."""

import difflib
import os
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, fields
from typing import Any

from walks.support.errors import InputError, check_count, check_number

LOSSES = ("negative", "nce", "softmax", "sampled-softmax")
MAX_DIMENSIONS = 4096
MAX_WINDOW = 1000
MAX_WORKERS = 255


@dataclass(frozen=True, kw_only=True)
class Settings:
    """An option that is None is chosen from the loss, the corpus or the machine."""

    dimensions: int = 128
    window_size: int = 10
    epochs: int = 1
    loss: Any = "negative"  # one of LOSSES, or a list of terms
    negative: int | None = None
    noise_exponent: float | None = None
    temperature: float | None = None
    cbow: bool = False
    sample: float | None = None
    pair_share: float | None = None
    learning_rate: float | None = None
    rate_exponent: float = 0.4
    workers: int | None = None
    seed: int | None = None
    checkpoint: str | os.PathLike[str] | None = None
    checkpoint_interval: float = 600.0
    ray: str | None = None
    verbose: bool = False

    def __post_init__(self) -> None:
        counts: dict[str, Any] = {
            "dimensions": (1, MAX_DIMENSIONS),
            "window_size": (1, MAX_WINDOW),
            "epochs": (1, 1_000_000),
            "negative": (1, 4096),
            "workers": (1, MAX_WORKERS),
            "seed": (0, 2**63 - 1),
        }
        numbers = {
            "noise_exponent": (-2, 2),
            "temperature": (0.01, 100),
            "sample": (0, 1),
            "pair_share": (0.01, 1),
            "learning_rate": (1e-9, 1000),
            "rate_exponent": (0, 1),
            "checkpoint_interval": (0, 1e9),
        }
        for name, bounds in (counts | numbers).items():
            if getattr(self, name) is not None or getattr(Settings, name) is not None:
                (check_count if name in counts else check_number)(name, getattr(self, name), *bounds)
        if not isinstance(self.loss, list | tuple) and self.loss not in LOSSES:
            raise InputError(f"loss must be one of {', '.join(LOSSES)} or a list of terms, not {self.loss!r}")


def names_of(group: Any) -> list[str]:
    return [field.name for field in fields(group)]


def split_options(options: Mapping[str, Any], *groups: Iterable[str]) -> list[dict[str, Any]]:
    """Deal the options that are not None out to groups of names, and refuse any that no group has."""
    names = [list(group) for group in groups]
    known = [name for group in names for name in group]
    for name in options.keys() - set(known):
        close = difflib.get_close_matches(name, known, 1, 0.5)
        raise InputError(f"unknown option {name!r}; " + (f"did you mean {close[0]!r}?" if close else f"try {known}"))
    return [{name: options[name] for name in group if options.get(name) is not None} for group in names]
