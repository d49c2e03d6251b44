"""What people call their columns, and the words with which they say yes and no."""

import re
from typing import NamedTuple

from graphembed.tables.columns import Role, has_word, name_words, plain


def _names(text: str) -> list[str]:
    return Role("", text).names


# The two ends of an edge, best first. They count in pairs: beside `node1, node2`, a `source` is a citation.
END_NAMES = [
    (
        "source src from source_node from_node start_node source_name node_from origin",
        "target dst to target_node to_node end_node target_name node_to destination dest tgt",
    ),
    ("node1 node_a vertex1 id1", "node2 node_b vertex2 id2"),
    ("sender", "receiver recipient"),
    ("follower", "followee followed following"),
    ("parent", "child"),
    ("head head_entity", "tail tail_entity"),
    ("subject", "object"),
    ("quelle von origen origine origem", "ziel nach destino destination cible"),
    ("start", "end"),
]
SOURCE = Role("source", " ".join(names for names, _ in END_NAMES))
TARGET = Role("target", " ".join(names for _, names in END_NAMES))
WEIGHT = Role("weight", "weight weights edge_weight gewicht peso poids")
DISTANCE = Role("distance", "distance dist km miles")
RELATION = Role("relation", "relation rel predicate relationship relation_type rel_type edge_type")
DIRECTION = Role("direction", "type direction")

USER = Role(
    "user",
    "user uid customer visitor guest member client account shopper buyer reviewer person username household",
)
# These group a log's rows only where it names neither users nor sessions.
BASKET_NAMES = "session order basket cart invoice transaction receipt bill playlist"
ITEM = Role(
    "item",
    "item iid listing product sku asin stockcode isbn movie film track song artist article video hotel property "
    "venue business game reference productname itemname items book anime recipe restaurant course place poi",
)
RATING_NAMES = "rating ratings stars star overall"
COUNT_NAMES = "count plays playcount quantity qty units clicks views"  # where 0 says that nothing happened
AMOUNT_NAMES = f"weight weights strength confidence {COUNT_NAMES}"  # never ratings, whatever their values
STRENGTH = Role("weight", f"weight strength {RATING_NAMES} score {AMOUNT_NAMES} value event_value")
EVENT = Role(
    "event",
    "event eventtype action actiontype eventname interaction interactiontype activity behavior behaviortype behaviour",
)
SESSION = Role("session", "session sid visit usersession sessionkey")
TIME = Role(
    "time",
    "timestamp time datetime ts eventtime eventtimestamp createdat unixtime epoch timeframe "
    "date eventdate orderdate invoicedate purchasedate",
)
TIME_WORDS = _names("timestamp time datetime date ts at utc")  # as in `transaction_timestamp`
LIFE_WORDS = _names("birth born release released signup registration registered join joined expiry")  # no event's time
VOTE = Role("vote", "")  # a yes or no beside an amount, or beside another
DAY = Role("date", "date day eventdate")


class PairRoles(NamedTuple):
    """Of a table of edges, or of users and items."""

    first: Role
    second: Role
    amounts: tuple[Role, ...]  # at most one of them gets a column
    word: Role  # a relation or a kind of event
    time: Role
    one_set: bool  # whether the two ends are keys of one set, as in a graph

    def all(self) -> list[Role]:
        return [self.first, self.second, *self.amounts, self.word, self.time, VOTE]


KEY = Role("key", "key id node vertex node_name item user name")
LABEL = Role("label", "label labels class category community group club cluster target y")

# Words that mark a header, whatever the table is read for.
COMMON_NAMES = _names(
    "id key name label type class category group node vertex user item source target from to weight value score "
    "rating count time timestamp date session event person friend follower followee"
)
TOTAL = re.compile(r"(grand )?totals?:?|summe?:?|gesamt\w*:?", re.IGNORECASE)  # the key of a row of sums
ROW_NUMBER_NAMES = _names("id edge no nr row interaction link")
# A column of numbers is an amount if its name holds one of these words, as `combined_score` does.
AMOUNT_WORDS = _names(
    f"{RATING_NAMES} {AMOUNT_NAMES} score similarity correlation frequency freq sign trust orders visits"
)
SIGN_WORDS = _names(f"{RATING_NAMES} sign trust vote sentiment")
VOTE_NAMES = _names(
    "label like liked click clicked vote voted_up thumb thumbs feedback recommend recommended recommendation sign "
    "trust sentiment link_sentiment"
)
OPINION_NAMES = _names("reaction opinion feedback response sentiment swipe vote")  # kinds of event, if a few words
NEUTRAL_WORDS = _names("position year month week weekday day hour age")  # numbers that are no ratings or weights
RELATION_HINTS = _names("type label interaction kind")  # relations if they are a few words that recur
KIND_WORDS = ("type", "kind")  # as in `source_type`

ITEM_FEATURE_NAMES = _names("category genre class group")  # `book` and `watch` are no events there
CODE_WORDS = _names("no nr num number code key index idx")  # as in `vendor_no`
TITLE_WORDS = _names("name title description")
FILLER_WORDS = ["name", *CODE_WORDS]
TWINS = [{*pair} for pair in ("12", "ab", "xy")]
TWINS += [{"source", "target"}, {"from", "to"}, {"src", "dst"}, {"origin", "destination"}]

# Two ends with such a word in their names play two parts, and are not two kinds of thing.
PART_WORDS = {
    *SOURCE.names,
    *TARGET.names,
    *_names(
        "node vertex entity other friend neighbor neighbour contact left right first second winner loser manager "
        "boss ego alter citing cited rater ratee prev previous next curr current related similar follows in out "
        "caller callee mentor mentee truster trustor trustee"
    ),
}

YES = _names("true t yes y ja oui si sí sim like liked up positive pos trust good recommended")
NO = _names("false f no n nein non não nao")
SYMBOLS = {"+": "yes", "-": "negative", "👍": "like", "👎": "dislike"}
DISTRUST = _names("dislike dislikes distrust distrusts negative neg foe enemy hate hates")
DISLIKES = DISTRUST + _names(
    "disliked hated down thumbs_down downvote bad poor terrible hide hidden block blocked report not_interested "
    "not_recommended reject rejected unlike unfollow"
)
EVENT_FILLERS = {"item", "product", "page", "add", "added", "to", "begin", "it", "is", "was"}
RATING_EVENTS = _names("rate rated rating review")
OUTRIGHT_NO = -100.0  # outweighs the views that came before it
EVENT_WEIGHTS = {
    name: weight
    for weight, names in {
        0.0: _names("impression show shown neutral"),
        1.0: _names(
            "view pv pageview itemview viewitem productview click select detail open visit play listen watch read "
            "rate rating"
        ),
        2.0: _names("cart basket wishlist favorite favourite fav save bookmark share comment follow checkout download"),
        3.0: _names("like love thumbs_up upvote good positive recommend"),
        4.0: _names("purchase buy bought order transaction book booking reservation"),
        -1.0: _names("skip skipped"),
        -2.0: _names("remove_from_cart"),
        -4.0: _names("return refund cancel cancelled"),
        OUTRIGHT_NO: DISLIKES,
    }.items()
    for name in names
}


def are_twins(one: str, other: str) -> bool:
    """Whether two names differ as those of an edge's ends do: `gene_a` and `gene_b`, or `from_city` and `to_city`."""
    words = name_words(one)
    if len(words) < 2 or words[-1] in (*KIND_WORDS, *TIME.names):
        return False
    return set(words) ^ set(name_words(other)) in TWINS


def yes_or_no(word: str) -> float | None:
    """1 for a yes, 0 for a no, -1 for a dislike, and None for any other word."""
    name = plain(SYMBOLS.get(word, word))
    if name in YES:
        return 1.0
    if name in NO:
        return 0.0
    return -1.0 if name in DISLIKES else None


def usual_weight(event: str) -> float | None:
    """What a kind of event says of a user's interest, if its name is a usual one."""
    core = "".join(word for word in name_words(SYMBOLS.get(event, event)) if word not in EVENT_FILLERS)
    spellings = [plain(event), plain(event).removeprefix("addto"), core, *map(core.removesuffix, ("s", "d", "ed"))]
    return next((EVENT_WEIGHTS[name] for name in spellings if name in EVENT_WEIGHTS), None)


def is_named_against(name: str) -> bool:
    """Whether a yes under this name, such as `disliked` or `is_skipped`, counts against."""
    return (usual_weight(name) or 0) < 0


def is_named_vote(name: str) -> bool:
    """Whether a column of this name, such as `liked`, is for yes and no."""
    return plain(name).removeprefix("is") in VOTE_NAMES or is_named_against(name)


def is_named_rating(name: str) -> bool:
    return has_word(name, RATING_NAMES.split())
