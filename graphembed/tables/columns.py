"""The roles that columns play, and the names that they usually have."""

import re
from dataclasses import dataclass, replace
from functools import lru_cache

Choice = str | int | None


@lru_cache(1024)
def plain(name: str) -> str:
    """A column name without case, punctuation, Neo4j's type and id space, or a closing "id"."""
    name = re.sub(r"\(.*\)$|:(int|long|float|double|string)$", "", name.strip().casefold())
    return re.sub(r"(?<=.)id$", "", re.sub(r"[\W_]", "", name))


@dataclass(frozen=True)
class Role:
    """`name` is also the option that chooses the column. `usual` lists header names, best first, between spaces."""

    name: str
    usual: str
    choice: Choice = None

    def chosen(self, choice: Choice) -> "Role":
        """This role with the user's option: a column's name, its number from 1, or None."""
        return replace(self, choice=choice)

    @property
    def names(self) -> list[str]:
        return [plain(name) for name in self.usual.split()]


# Words that mark a header, whatever the table is read for.
COMMON_NAMES = Role(
    "common",
    "id key name label type class category group node vertex user item source target from to weight value score "
    "rating count time timestamp date session event person friend follower followee",
).names
