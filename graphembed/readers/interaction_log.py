"""Who liked what, and who disliked what."""

from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import scipy.sparse as sp

from walks.graph import counted
from walks.support.keys import Keys


@dataclass(frozen=True, eq=False)
class Interactions:
    """One entry for each event that shows interest. Users and items are numbered apart, and either may have none."""

    users: Keys
    items: Keys
    user_rows: np.ndarray  # int32
    item_rows: np.ndarray  # int32
    strengths: np.ndarray | None = None  # float32, above 0
    times: np.ndarray | None = None  # float64 seconds
    layout: str = ""  # how the log was read
    # Other pairs of the same users and items, each once, with strengths up to 1 for an outright no.
    dislikes: "Interactions | None" = None
    decided: dict[str, Any] = field(default_factory=dict)  # the reading options that the data settled

    def __len__(self) -> int:
        return len(self.user_rows)

    def select(self, mask: np.ndarray) -> "Interactions":
        """Some of the events, with the same users and items in the same rows, and all the dislikes."""
        return replace(
            self,
            user_rows=self.user_rows[mask],
            item_rows=self.item_rows[mask],
            strengths=None if self.strengths is None else self.strengths[mask],
            times=None if self.times is None else self.times[mask],
        )

    def to_scipy(self) -> sp.csr_array:
        """Users by items. A pair's strengths add up, and without strengths it counts once."""
        values = np.ones(len(self), bool) if self.strengths is None else self.strengths
        shape = len(self.users), len(self.items)
        return sp.csr_array((values, (self.user_rows, self.item_rows)), shape).astype(np.float32)

    def summary(self) -> str:
        disliked = 0 if self.dislikes is None else len(self.dislikes)
        text = f"{counted(len(self) + disliked, 'interaction')} of {counted(len(self.users), 'user')}"
        text += f" with {counted(len(self.items), 'item')}"
        if disliked:
            text += f", {counted(disliked, 'dislike')} among them"
        if self.strengths is not None and len(self) and np.ptp(self.strengths):
            text += f", strengths from {self.strengths.min():g} to {self.strengths.max():g}"
        return f"{text} ({self.layout})" if self.layout else text
