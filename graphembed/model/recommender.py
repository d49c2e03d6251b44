"""Recommending from users, items and attributes in one space. Imports no Numba."""

from collections.abc import Hashable, Iterable, Iterator
from functools import cached_property

import numpy as np

from graphembed.model.embedding import RESULTS_AT_ONCE, Embedding, as_list
from graphembed.model.search import top_for_one, top_k, units
from graphembed.options.queries import NEIGHBOURS, Ranking
from walks.support.errors import InputError, UnknownKeyError

REASONS = 3
BASKET_HINT = "for someone the model does not know, give their items: --basket ITEM... or recommend(basket=[...])"

Items = Iterable[Hashable] | None


class Recommender(Embedding):
    """A user's score for an item is the inner product of their vectors plus the item's popularity.

    `columns["popularity"]` has a number for each row, and `columns["links"]` the items of each user and attribute.
    `allow` and `deny` are lists of items, and may hold some that the model lacks.
    """

    def recommend(
        self,
        user: Hashable = None,
        k: int = NEIGHBOURS,
        *,
        basket: Items = None,
        allow: Items = None,
        deny: Items = None,
    ) -> Ranking:
        """Up to k items that the user does not have yet, best first, as (item, score).

        A `basket` of items stands in for someone who is not in the model.
        """
        owned, offered = self._owned(user, basket), self._offered(allow, deny)
        places = self._item_places[owned]
        offered[places[places >= 0]] = False
        taste = self.vectors[[self.user_row(user)]] if basket is None else units(self.vectors[owned].mean(axis=0)[None])
        places, scores = top_for_one(_with_ones(taste)[0], self._item_table, self._width(k), offered)
        return self._ranking(self._item_rows[places], scores)

    def recommend_batch(
        self, users: Iterable[Hashable], k: int = NEIGHBOURS, *, allow: Items = None, deny: Items = None
    ) -> list[Ranking]:
        """`recommend` for each user, in one pass over the items."""
        rows = np.array([self.user_row(user) for user in as_list(users)], int)
        return self._rankings(*self.top_items(rows, self._width(k), allow=allow, deny=deny))

    def recommend_all(
        self, k: int = NEIGHBOURS, *, allow: Items = None, deny: Items = None
    ) -> Iterator[tuple[Hashable, Ranking]]:
        """Each user with their recommendations, made a block of users at a time."""
        for users, items, scores in self.top_item_blocks(None, k, allow=allow, deny=deny):
            yield from zip(self.keys.take(users), self._rankings(items, scores), strict=True)

    def top_items(
        self, user_rows: np.ndarray, k: int = NEIGHBOURS, *, allow: Items = None, deny: Items = None
    ) -> tuple[np.ndarray, np.ndarray]:
        """k rows of `keys` for each user's row, and their scores. Where there are fewer, the rest are -1 and -inf."""
        self._width(k)
        return self._best_for(np.asarray(user_rows), k, self._offered(allow, deny))

    def top_item_blocks(
        self, user_rows: np.ndarray | None = None, k: int = NEIGHBOURS, *, allow: Items = None, deny: Items = None
    ) -> Iterator[tuple[np.ndarray, np.ndarray, np.ndarray]]:
        """`top_items` in blocks of bounded size, each after its users' rows. By default, for every trained user."""
        users = np.flatnonzero(self._rankable("user", None)) if user_rows is None else user_rows
        k, offered = min(self._width(k), max(len(self._item_rows), 1)), self._offered(allow, deny)
        step = max(RESULTS_AT_ONCE // k, 1)
        for start in range(0, len(users), step):
            yield users[start : start + step], *self._best_for(users[start : start + step], k, offered)

    def explain(
        self, user: Hashable = None, item: Hashable = None, k: int = REASONS, *, basket: Items = None
    ) -> Ranking:
        """The k of the user's own items, or of the basket's, that are nearest to the item, with their cosines."""
        return self._rankings(*self.reasons(self._owned(user, basket), self._known_items([item]), k))[0]

    def reasons(self, owned: np.ndarray, items: np.ndarray, k: int = REASONS) -> tuple[np.ndarray, np.ndarray]:
        """`explain` in rows: for each of `items`, the nearest of `owned`."""
        places, cosines = top_k(self._units(items), self._units(owned), min(self._width(k), len(owned)))
        return owned[places], np.minimum(cosines, 1)

    def for_serving(self) -> Embedding:
        """Trained users and items with one more dimension, so that a plain inner product is the score."""
        users = np.flatnonzero(self._rankable("user", None))
        rows = np.concatenate([users, self._item_rows])
        vectors = np.vstack([_with_ones(self.vectors[users]), self._item_table])
        return Embedding(self.keys.take(rows), vectors, None if self.counts is None else self.counts[rows])

    def user_row(self, user: Hashable, *, typed: bool = False) -> int:
        """The row of a user who can be given recommendations. A `typed` "2" also finds the integer 2."""
        try:
            row = self.keys.row_of_text(str(user), "user") if typed else self.keys.row(user, "user")
        except UnknownKeyError as error:
            raise UnknownKeyError(f"{error} ({BASKET_HINT})") from None
        if self.trained is not None and not self.trained[row]:
            raise InputError(f"the user {user!r} has no interactions; {BASKET_HINT}")
        return row

    def items_of(self, row: int) -> np.ndarray:
        """The rows of the items that a user's or an attribute's row is linked to."""
        links = self.columns["links"]
        return links.indices[links.indptr[row] : links.indptr[row + 1]]

    @cached_property
    def _item_rows(self) -> np.ndarray:
        return np.flatnonzero(self._rankable("item", None))

    @cached_property
    def _item_table(self) -> np.ndarray:
        return np.column_stack([self.vectors[self._item_rows], self.columns["popularity"][self._item_rows]])

    @cached_property
    def _item_places(self) -> np.ndarray:
        """Each row's place in the item table, or -1."""
        places = np.full(len(self), -1, np.int32)
        places[self._item_rows] = np.arange(len(self._item_rows))
        return places

    def _owned(self, user: Hashable, basket: Items) -> np.ndarray:
        if (user is None) == (basket is None):
            raise InputError("give either a user or a basket of items")
        if not isinstance(user, Hashable):
            raise InputError("give one user here, or several to recommend_batch")
        return self.items_of(self.user_row(user)) if basket is None else np.unique(self._known_items(basket))

    def _known_items(self, items: Iterable[Hashable]) -> np.ndarray:
        rows = self.keys.rows(as_list(items), "item")
        if not len(rows):
            raise InputError("the basket is empty")
        if len(untrained := rows[self._item_places[rows] < 0]):
            raise InputError(f"the item {self.keys[untrained[0]]!r} has neither interactions nor attributes")
        return rows

    def _offered(self, allow: Items, deny: Items) -> np.ndarray:
        def among(items: Iterable[Hashable]) -> np.ndarray:
            listed = np.zeros(len(self) + 1, bool)  # the last is for items that the model lacks
            listed[self.keys.find_text(as_list(items), "item")] = True
            return listed[self._item_rows]

        offered = np.ones(len(self._item_rows), bool) if allow is None else among(allow)
        return offered if deny is None else offered & ~among(deny)

    def _best_for(self, users: np.ndarray, k: int, offered: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        owned = self.columns["links"][users]
        excluded = owned.indptr, self._item_places[owned.indices]
        places, scores = top_k(_with_ones(self.vectors[users]), self._item_table, k, among=offered, excluded=excluded)
        rows = np.append(self._item_rows, -1)[places]
        if self.trained is not None:
            rows[~self.trained[users]], scores[~self.trained[users]] = -1, -np.inf
        return rows, scores


def _with_ones(vectors: np.ndarray) -> np.ndarray:
    return np.concatenate([vectors, np.ones((len(vectors), 1), np.float32)], axis=1)
