"""The roles of the columns in a table of pairs: edges, or users and items.

Beside its two ends a row may hold an amount, a word for its kind and a time. Options decide first, then the table
that a model first learnt from, then names, then values. A column that may change what a row means is used, or the
user is asked about it.
"""

from dataclasses import dataclass

import numpy as np

from graphembed.options.reading import WeightReading
from graphembed.tables import clues, form_clues
from graphembed.tables.columns import has_word, is_id, plain
from graphembed.tables.doubts import Answer
from graphembed.tables.ends import assign_ends
from graphembed.tables.forms import BASKETS, LISTS, MATRIX
from graphembed.tables.layout import TELLING_ROWS
from graphembed.tables.naming import find_times
from graphembed.tables.table import Table
from graphembed.tables.vocabulary import (
    AMOUNT_WORDS,
    DISTANCE,
    DISTRUST,
    ITEM_FEATURE_NAMES,
    NEUTRAL_WORDS,
    OPINION_NAMES,
    RATING_EVENTS,
    RELATION_HINTS,
    VOTE,
    PairRoles,
    is_named_rating,
    is_named_vote,
)

UNWEIGHTED = Answer({"weighted": False}, "if every row counts the same")


def assign_pairs(table: Table, roles: PairRoles, options: WeightReading) -> dict[str, int]:
    """The column of each role that the table has.

    With `weighted=False` nothing is asked about amounts, but one that is plain to see is still returned.
    """
    if table.is_reshaped:
        table.roles = dict(enumerate([roles.first.name, roles.second.name]))
        return table.places
    _by_name(table, roles)
    assign_ends(table, roles, options)
    leftovers = Leftovers(table, roles, options.weighted)
    if table.names:
        find_times(table, leftovers.ends, ask=not roles.one_set and getattr(options, "time", None) is not False)
        leftovers.assign_named()
    else:
        leftovers.assign_unnamed()
    if options.weighted and options.demands("weighted") and not leftovers.has_amount:
        leftovers.take_the_only_amount()
    if not roles.one_set and roles.word.name not in table.places and _is_in_words(table, roles):
        table.roles[table.places["weight"]] = roles.word.name
    return table.places


def _is_in_words(table: Table, roles: PairRoles) -> bool:
    """Whether ratings are a few words, such as `fair`, which must then be weighed as kinds of event are."""
    at = table.places.get("weight")
    if at is None or table.is_numeric(at):
        return False
    if table.earlier_roles.get(at):
        return table.earlier_roles[at] == roles.word.name
    if clues.holds_yes_or_no(table, at, but_for_strays=True):
        return False
    return len(clues.filled_values(table, at)) > 1 and clues.holds_few_values(table, at)


def _by_name(table: Table, roles: PairRoles) -> None:
    """Take the columns that options and names give, and give back those whose values belie their names."""
    table.find_all(*roles.all())
    for at in table.unused:
        if table.earlier_roles.get(at) == VOTE.name:
            table.take(VOTE, at)
    places = table.places
    lacking_ends = {roles.first.name, roles.second.name} - places.keys()
    amounts = [role for role in roles.amounts if role.name in places]
    amounts.sort(key=lambda role: not table.demands(role))
    for role in (*amounts, roles.word, roles.time):
        if role.name not in places or table.demands(role):
            continue
        at = places[role.name]
        if role in amounts[1:]:
            del table.roles[at]
        elif at not in table.earlier_roles:
            is_an_end = role not in amounts and len(table.unused) < len(lacking_ends)  # as in `user, event`
            numbers_rows = role is roles.word and not roles.one_set and _holds_ids(table, at)
            if is_an_end or numbers_rows or clues.is_empty(table, at):
                del table.roles[at]


def _holds_ids(table: Table, at: int) -> bool:
    return is_id(table.heading(at)) or not clues.holds_few_values(table, at)


@dataclass
class Leftovers:
    """Gives roles to the columns that are left once the two ends are known."""

    table: Table
    roles: PairRoles
    weighted: bool | None

    @property
    def ends(self) -> list[int]:
        return [self.table.places[role.name] for role in (self.roles.first, self.roles.second)]

    @property
    def has_amount(self) -> bool:
        return any(role.name in self.table.places for role in self.roles.amounts)

    @property
    def has_word(self) -> bool:
        return self.roles.word.name in self.table.places

    def _as(self, role: str, at: int, condition: str = "") -> Answer:
        return Answer({role: self.table.choice(at)}, condition)

    def _weight_answers(self, columns: list[int]) -> list[Answer]:
        measures = [at for at in columns[: clues.COLUMNS_COMPARED] if self.table.is_numeric(at)]
        differing = [at for at in measures if len(clues.filled_values(self.table, at)) > 1]
        return [self._as("weight", at) for at in differing or measures][: clues.MOST_ANSWERS]

    def take_the_only_amount(self) -> None:
        table = self.table
        if len(table.unused) != 1:
            lack = "choose a column with weight=" if table.unused else "there is no column of weights"
            raise table.doubt(f"weighted=True was given, but {lack}", *self._weight_answers(table.unused))
        table.take(self.roles.amounts[0], table.unused[0])

    def assign_named(self) -> None:
        table = self.table
        votes = []
        amounts = []
        unknown = []
        for at in table.undecided:
            name = table.heading(at)
            if is_named_vote(name) and clues.holds_yes_or_no(table, at, but_for_strays=True):
                votes.append(at)
            elif not self.has_word and self._holds_words(at):
                table.take(self.roles.word, at)
            elif table.is_numeric(at) and self._is_named_amount(name):
                if not clues.describes(table, at, self.ends):
                    amounts.append(at)
            elif not is_id(name) and not has_word(name, NEUTRAL_WORDS) and (name or not table.is_blank(at).any()):
                unknown.append(at)
        amounts = self._ratings_first(amounts)
        if len(amounts) == 1 and not self.has_amount:
            is_distance = has_word(table.heading(amounts[0]), DISTANCE.names)
            table.take(self.roles.amounts[-1 if is_distance else 0], amounts[0])
        for at in votes:
            table.take(VOTE if self.has_amount or len(votes) > 1 else self.roles.amounts[0], at)
        if self.has_amount or self.weighted is False:
            return
        if amounts:
            problem = f"{' and '.join(map(table.label, amounts[:5]))} could each be the weight"
            raise table.doubt(problem, *self._weight_answers(amounts), UNWEIGHTED)
        if self.weighted is None and not votes and not self._events_say_all():
            for at in unknown:
                if not clues.describes(table, at, self.ends):
                    self._check_unknown(at)

    def _events_say_all(self) -> bool:
        """Whether a log has kinds of event, and none such as `rating` that needs a number beside it."""
        if self.roles.one_set or not self.has_word:
            return False
        return not clues.holds_any(self.table, self.table.places[self.roles.word.name], RATING_EVENTS)

    def _ratings_first(self, amounts: list[int]) -> list[int]:
        """In a log, ratings go before any other amount, since only they can tell of dislikes."""
        table = self.table
        ratings = [at for at in amounts if is_named_rating(table.heading(at))]
        if not ratings or self.roles.one_set or self.roles.amounts[0].choice is not None:
            return amounts
        taken = table.places.get("weight")
        if taken is not None and not is_named_rating(table.heading(taken)):
            del table.roles[taken]
        return ratings

    def _is_named_amount(self, name: str) -> bool:
        is_distance = self.roles.one_set and has_word(name, DISTANCE.names)
        return plain(name) == "value" or has_word(name, AMOUNT_WORDS) or is_distance

    def _check_unknown(self, at: int) -> None:
        """Ask about a column whose name says nothing, if it may hold dislikes, or a graph's only measure."""
        table = self.table
        one_set = self.roles.one_set
        is_lone = table.unused == [at]
        if clues.holds_opinions(table, at, fewest_rows=2 if is_lone and not one_set else TELLING_ROWS):
            problem = f"{table.label(at)} may say which rows count for and which against"
            raise table.doubt(problem, self._as("weight", at, "if it does"), UNWEIGHTED)
        if one_set and is_lone and clues.holds_measures(table, at):
            raise table.doubt(
                f"{table.label(at)} may measure the edges",
                self._as("weight", at, "if more is closer"),
                self._as("distance", at, "if more is further"),
                UNWEIGHTED,
            )

    def _holds_words(self, at: int) -> bool:
        """Whether a column with no usual name holds kinds of event, or relations."""
        table = self.table
        name = plain(table.heading(at))
        if self.roles.one_set:
            is_hinted = name in RELATION_HINTS or (at == 1 and len(table.columns) == 3)
        else:
            is_hinted = name in OPINION_NAMES
        if is_hinted and not (table.is_numeric(at) or clues.is_empty(table, at)) and clues.holds_few_values(table, at):
            return True
        if self.roles.one_set:
            return clues.holds_any(table, at, DISTRUST)
        return name not in ITEM_FEATURE_NAMES and clues.holds_events(table, at)

    def assign_unnamed(self) -> None:
        table = self.table
        is_lone = len(table.unused) == 1 and table.unused[0] > max(self.ends) and not self.has_amount
        for at in table.undecided:
            if self.roles.time.name not in table.places and self._holds_unnamed_times(at, is_lone):
                table.take(self.roles.time, at)
            elif not self.has_word and self._holds_unnamed_words(at):
                table.take(self.roles.word, at)
        left = [at for at in table.undecided if not clues.is_filler(table, at)]
        if len(left) > 1 or self.has_word:  # a title or a category is no weight
            left = [at for at in left if not clues.describes(table, at, self.ends)]
        if not left or self.has_amount:
            return
        may_be_lists = self.ends == [0, 1] and form_clues.may_be_lists(table)
        holds_keys = not table.is_numeric(left[0]) and clues.share_keys(table, left[0], self.ends[1])
        if len(left) > 1 or may_be_lists or holds_keys:
            if self.weighted is not False:
                self._ask_about(left, may_be_lists)
            return
        if self.weighted is None:
            self._check_amount(left[0])
        if left[0] not in table.roles:
            table.take(self.roles.amounts[0], left[0])

    def _ask_about(self, left: list[int], may_be_lists: bool) -> None:
        table = self.table
        first = self.roles.first
        second = self.roles.second
        answers = [*self._weight_answers(left), UNWEIGHTED]
        if len(left) > 2 and not any(clues.holds_opinions(table, at) for at in left[: clues.COLUMNS_COMPARED]):
            answers.insert(0, answers.pop())  # so many columns are likelier to hold ids and details
        problem = f"the role of {', '.join(map(table.label, left[:5]))}{', ...' if len(left) > 5 else ''} is unknown"
        if table.demands(first):
            raise table.doubt(problem, *answers)
        forms = [BASKETS] if form_clues.may_be_baskets(table) else []
        if may_be_lists:
            forms.append(LISTS)
        if len(left) > 2 and form_clues.may_be_matrix(table):
            forms.append(MATRIX)
        if self.roles.one_set and not forms and not clues.share_keys(table, *self.ends):
            source, target = clues.likely_keys(table, list(range(len(table.columns))), 2, one_set=True)[0]
            if clues.of_one_set(table, source, target) and len(clues.filled_values(table, source)) > 2:
                forms.append(Answer({first.name: source + 1, second.name: target + 1}, "if those are the nodes"))
        problem += f" (if the keys are not in the first two, name them with {first.name}= and {second.name}=)"
        raise table.doubt(problem, *forms, *answers)

    def _holds_unnamed_times(self, at: int, is_lone: bool) -> bool:
        table = self.table
        if self.weighted and is_lone:
            return False
        if self.roles.one_set and is_lone:  # an edge may weigh as much as an epoch, in bytes or cents
            return clues.holds_edge_times(table, at, self.ends)
        is_last = at == len(table.columns) - 1
        return clues.holds_times(table, at) or (is_last and clues.holds_edge_times(table, at, self.ends))

    def _holds_unnamed_words(self, at: int) -> bool:
        table = self.table
        if table.is_numeric(at) or clues.holds_yes_or_no(table, at) or clues.is_filler(table, at):
            return False
        if not self.roles.one_set:
            return clues.holds_events(table, at)
        if clues.holds_any(table, at, DISTRUST):
            return True
        return not clues.is_unique(table, at) and not any(clues.share_keys(table, at, end) for end in self.ends)

    def _check_amount(self, at: int) -> None:
        """An unnamed column of numbers may as well hold times, codes, or numbered relations."""
        table = self.table
        one_set = self.roles.one_set
        values = clues.sampled_numbers(table, at)
        if values is None:
            return
        as_times = self._as("time", at, "if it holds times")
        as_weights = self._as("weight", at, "if it holds weights")
        if (one_set and clues.looks_like_times(values)) or clues.looks_like_a_clock(values, len(table)):
            raise table.doubt(f"{table.label(at)} seems to hold times", as_times, as_weights, UNWEIGHTED)
        codes = np.unique(values)
        if (codes % 1).any() or codes[0] < 0:
            return
        if self.has_word or at < max(self.ends):
            raise table.doubt(f"{table.label(at)} may hold times or codes", UNWEIGHTED, as_weights, as_times)
        if not one_set:
            return
        sizes = table.layout.sizes if table.layout else ()
        if sizes and codes[0] == 0:  # as OpenKE writes triples
            table.take(self.roles.word, at)
            return
        is_dense = len(codes) > 2 and codes[-1] < 1.5 * len(codes) and len(values) >= max(TELLING_ROWS, 2 * len(codes))
        if (codes[0] == 0 and is_dense) or (len(sizes) == 1 and len(codes) > 1):
            as_relations = self._as("relation", at, "if it does")
            raise table.doubt(f"{table.label(at)} may hold numbered relations", as_relations, as_weights)
