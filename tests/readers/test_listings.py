from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from graphembed.models.listings import Listings
from graphembed.models.loading import load
from graphembed.readers.listings import read_listings
from walks.support.errors import InputError

NAMES = list("abcdefgh")
REGIONS = dict(zip(NAMES, ["north"] * 5 + ["south"] * 3, strict=True))


with_listings = Listings.with_listings


@pytest.fixture
def model():
    """Each listing has an axis of its own, so an estimate shows whom it came from."""
    vectors = np.diag(np.arange(1, 9, dtype=np.float32))
    return Listings(NAMES, vectors, np.ones(8, np.int64), np.ones(8, bool), settings={"recipe": "sessions"})


def donors(model, key):
    shares = model[key][model[key] > 0]
    assert shares == pytest.approx(np.full(len(shares), 1 / len(shares)))
    return "".join(np.array(NAMES)[model[key] > 0])


def frame(region="north", **columns):
    return pd.DataFrame({"item": [*NAMES, "new"], "region": [*REGIONS.values(), region], **columns})


@pytest.mark.parametrize(
    ("listings", "expected"),
    [
        (frame(), "abcde"),
        (frame(price=[10, 20, 80, 90, 500, 85, 85, 85, 85]), "bcd"),
        (frame(price=["$10", "$20", "$80", "$90", "$1,500.00", "$85", "$85", "", "$85"]), "bcd"),
        (frame(price=[10, 20, 80, 90, 500, 85, 85, 85, None]), "abcde"),
        (frame(rooms=[*"11211", "studio", *"111"]), "abde"),
        (frame(kind=list("xxyxxxxxx")), "abde"),
        (frame(kind=list("xxyxxxxxz")), "abcde"),
        (frame(lat=[0] * 9, lon=[179.9, -179.9, 170, -179.8, 175, 180, 180, 180, 180]), "abd"),
        (frame(region="east", lat=[1, 1, 1, 1, 1, 5, 5.1, 5.2, 6], lon=[0] * 9), "fgh"),
        (frame(region=None, price=[1, 2, 3, 4, 5, 6, 7, 8, 5.9]), "efg"),
    ],
)
def test_a_new_listing_takes_after_the_most_alike(model, listings, expected):
    homes = with_listings(model, listings)
    assert donors(homes, "new") == expected
    assert homes.columns["estimated"].tolist() == [False] * 8 + [True]
    assert (homes.vectors[:8] == model.vectors).all()
    assert homes.similar(expected[0], 1)[0][0] == "new"


def test_with_nothing_to_go_by_a_listing_stays_out_of_rankings(model):
    homes = with_listings(model, frame(region="east"))
    assert homes.region("new") == "east"
    assert "new" not in dict(homes.similar("a", 100))


def test_untrained_listings_get_an_estimate_and_give_none(model):
    model.trained[-1] = False
    assert donors(with_listings(model, REGIONS), "h") == "fg"


def test_a_saved_model_remembers_enough_for_later_listings(model, tmp_path):
    with_listings(model, frame(price=[10, 20, 80, 90, 500, 85, 85, 85, 15])).save(tmp_path / "homes.arrow")
    homes = load(tmp_path / "homes.arrow").with_listings([{"item": "later", "region": "north", "Price": 400}])
    assert (donors(homes, "new"), donors(homes, "later")) == ("abc", "cde")
    assert homes.region("h") == "south"


def test_a_large_region_with_many_columns_finds_alike_listings():
    rng = np.random.default_rng(0)
    angle = rng.uniform(0, 3, 3000)
    model = Listings(range(2500), np.column_stack([np.cos(angle), np.sin(angle)])[:2500].astype(np.float32))
    measures = {f"measure{n}": angle + rng.normal(scale=0.01, size=3000) for n in range(8)}
    homes = with_listings(model, {"item": np.arange(3000), "region": ["one"] * 3000, **measures})
    assert np.arctan2(homes.vectors[:, 1], homes.vectors[:, 0]) == pytest.approx(angle, abs=0.03)


def test_similar_can_keep_to_the_region(model):
    homes = with_listings(model, {key: region for key, region in REGIONS.items() if key != "a"})
    assert {key for key, _ in homes.similar("f", same_region=True)} == {"g", "h"}
    assert [key for key, _ in homes.similar("f", same_region=True, among=["b", "h"])] == ["h"]
    assert len(homes.similar("f")) == 7
    with pytest.raises(InputError, match="region of 'a'"):
        homes.similar("a", same_region=True)


def test_the_sample_has_regions_attributes_and_coordinates():
    table = read_listings(Path(__file__).parents[2] / "datasets" / "listings.csv")
    assert table.features.column_types == {"type": "categories"} | dict.fromkeys(
        ["price", "latitude", "longitude"], "numbers"
    )
    assert table.summary().startswith("75 listings in 3 regions")


def test_rows_may_repeat_and_regions_be_missing():
    table = read_listings([("a", "NA"), ("b", ""), ("a", "NA"), ("c", None), ("c", "EU")])
    assert table.regions.to_pylist() == ["NA", None, "EU"]


@pytest.mark.parametrize(
    ("listings", "message"),
    [
        ([("a", "north"), ("a", "south")], "row 2.*'south'.*'north'"),
        ([{"item": "a", "zone": "x", "kind": "y"}], "region=.*'zone'"),
        ([{"item": "a", "lat": 91, "lon": 0}], "latitude 91"),
        ([{"item": "a"}], "at least one more"),
        ({"z": "north"}, "no key of the table"),
    ],
)
def test_bad_listings_name_the_cause(model, listings, message):
    with pytest.raises(InputError, match=message):
        with_listings(model, listings)


def test_a_later_file_of_known_attributes_needs_no_region():
    first = read_listings([{"item": "a", "region": "north", "free": "yes"}])
    for later in ([{"item": "a", "free": "no"}], {"a": {"free": "no"}}):
        table = read_listings(later, column_types=first.features.column_types)
        assert table.regions.to_pylist() == [None]
        assert table.features.column("free").texts.to_pylist() == ["no"]


def test_a_lone_column_of_yes_and_no_is_no_region():
    assert read_listings({"item": ["a", "b"], "booked": [True, False]}).regions.null_count == 2


def test_nan_is_a_missing_place(tmp_path):
    (tmp_path / "homes.csv").write_text("item,region,lat,lon\na,north,NaN,NaN\nb,north,1.5,2.5\n")
    assert read_listings(tmp_path / "homes.csv").features.described.tolist() == [False, True]
