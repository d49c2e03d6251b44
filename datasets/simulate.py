"""Write the simulated shop, cinema, firm and booking site of this folder, or a larger booking site for benchmarks.

python datasets/simulate.py datasets
python datasets/simulate.py FOLDER --sessions 60000 --regions 40 --listings 200 --held-out 3000
"""

import argparse
import csv
import itertools
import json
from pathlib import Path

import numpy as np

PRODUCTS = {
    "coffee": "beans grinder kettle filters scale press mug frother",
    "camping": "tent stove lantern mat hammock flask tarp compass",
    "baking": "flour whisk tin yeast sieve apron timer spatula",
    "cycling": "helmet pump tyre bell saddle lock chain pannier",
    "garden": "trowel seeds hose shears planter compost rake twine",
    "painting": "easel brush canvas palette ink varnish charcoal sketchbook",
}
BRANDS = ["Alder", "Birch", "Cedar"]
NAMES = "alice bob carol dev elena farid grace hiro ines jon kemi liam mei noor omar priya rosa sam tara yusuf"
TITLE_WORDS = {
    "Comedy": "Wedding Picnic Uncle Mix-Up Holiday Neighbour",
    "Horror": "Cellar Curse Shadow Grave Scream Haunting",
    "Western": "Canyon Sheriff Ranch Stagecoach Outlaw Frontier",
    "Space": "Orbit Comet Galaxy Rocket Planet Nebula",
    "Crime": "Alibi Heist Witness Detective Ransom Getaway",
    "Romance": "Kiss Waltz Letter Promise Serenade Rose",
}
ADJECTIVES = "Last Long Secret Little Second Silent Lost"
DEPARTMENTS = "design finance legal research sales support"
CITIES = {"Lisbon": (38.72, -9.14), "Kyoto": (35.01, 135.77), "Oslo": (59.91, 10.75), "Cusco": (-13.53, -71.97)}
HOMES = ["room", "flat", "villa"]
NEW_YEAR = 1_735_689_600
BATCH = 10_000


def write(path, header, rows):
    with path.open("w", newline="", encoding="utf-8") as file:
        csv.writer(file, lineterminator="\n").writerows(itertools.chain([header], rows))


def preferred(rng, utility):
    """An order drawn without replacement, each choice in proportion to exp(utility)."""
    return np.argsort(rng.exponential(size=utility.shape) * np.exp(-utility), axis=-1)


def shop(folder, rng, customers=300):
    """Each customer has a main hobby, a second one and a favourite brand. Nobody has bought the last product yet."""
    products = [
        (f"{brand}-{thing}".lower(), hobby, brand)
        for hobby, things in PRODUCTS.items()
        for thing in things.split()
        for brand in BRANDS
    ]
    items, hobbies, brands = map(np.array, zip(*products, strict=True))
    fame = rng.normal(scale=0.5, size=len(items))
    names, purchases = names_of(customers), []
    for name in names:
        main, second = rng.choice(list(PRODUCTS), 2, replace=False)
        utility = 3.5 * (hobbies == main) + 2 * (hobbies == second) + 1.5 * (brands == rng.choice(BRANDS)) + fame
        for item in items[preferred(rng, utility)[: rng.integers(6, 18)]]:
            purchases.append((name, item, rng.geometric(0.7), np.datetime64("2025-01-01") + rng.integers(365)))
    write(folder / "purchases.csv", ["user", "item", "quantity", "date"], sorted(purchases, key=lambda row: row[3]))
    write(folder / "products.csv", ["item", "category", "brand"], [*products, ("cedar-dripper", "coffee", "Cedar")])


def cinema(folder, rng, viewers=300):
    """Each viewer loves one genre, likes another, has a favourite decade, and now and then sees something else."""
    films = [
        (f"The {adjective} {noun}", genre, rng.integers(1960, 2025))
        for genre, nouns in TITLE_WORDS.items()
        for noun in nouns.split()
        for adjective in ADJECTIVES.split()
    ]
    films = [films[at] for at in rng.permutation(len(films))]
    _, genres, years = map(np.array, zip(*films, strict=True))
    merit, ratings = rng.normal(scale=0.5, size=len(films)), []
    for name in names_of(viewers):
        loved, liked = rng.choice(list(TITLE_WORDS), 2, replace=False)
        taste = 3 * (genres == loved) + 2 * (genres == liked) - abs(years - rng.integers(1960, 2025)) / 25 + merit
        for film in preferred(rng, 0.8 * taste)[: rng.integers(12, 30)]:
            stars = int(np.clip(round(2.8 + 0.6 * taste[film] + rng.normal(scale=0.5)), 1, 5))
            ratings.append((name, film + 1, stars, np.datetime64("2025-01-01") + rng.integers(365)))
    write(folder / "ratings.csv", ["user", "movie", "rating", "date"], sorted(ratings, key=lambda row: row[3]))
    write(folder / "films.csv", ["movie", "title", "genre", "year"], [(n, *film) for n, film in enumerate(films, 1)])


def firm(folder, rng, people=480):
    """People write to their own team, to their department and to the well known. A fifth have a known department."""
    names, teams = np.array(names_of(people)), rng.permutation(people) % 30
    departments, fame = teams % 6, rng.normal(scale=0.6, size=people)
    closeness = 2.5 * (teams[:, None] == teams) + 2.5 * (departments[:, None] == departments) + fame
    np.fill_diagonal(closeness, -20)
    pairs = {frozenset((one, other)) for one in range(people) for other in preferred(rng, closeness[one])[:7]}
    write(folder / "colleagues.csv", ["source", "target"], names[sorted(map(sorted, pairs))].tolist())
    known = np.sort(1 + rng.permutation(people - 1)[: people // 5])
    labels = np.array(DEPARTMENTS.split())[departments[known]]
    write(folder / "departments.csv", ["node", "department"], zip(names[known], labels, strict=True))


def names_of(count):
    first = NAMES.split()
    return [f"{first[n % len(first)]}{n // len(first) or ''}" for n in range(count)]


class BookingSite:
    """A listing has a place in its town and a level of comfort, and a guest has a town and a wish for both."""

    def __init__(self, rng, regions, listings):
        self.rng = rng
        self.towns = [*CITIES, *(f"Town{n}" for n in range(len(CITIES), regions))][:regions]
        self.traits = rng.uniform(-1, 1, (regions, listings, 3))  # north, east, comfort
        self.charm = rng.normal(scale=0.5, size=(regions, listings))
        self.homes = np.array(HOMES)[np.digitize(self.traits[..., 2], [-1 / 3, 1 / 3])]
        self.names = np.array(
            [[f"{town}-{home}-{n}".lower() for n, home in enumerate(homes, 1)] for town, homes in self.by_town()]
        )

    def by_town(self):
        return zip(self.towns, self.homes, strict=True)

    def listings(self):
        """Every listing, and one more in each town that no guest has seen yet."""
        for (town, homes), names, traits in zip(self.by_town(), self.names, self.traits, strict=True):
            centre = CITIES.get(town) or self.rng.uniform(-60, 60, 2)
            new = (f"{town}-villa-new".lower(), "villa", np.array([0, 0, 0.8]))
            for name, home, trait in [*zip(names, homes, traits, strict=True), new]:
                yield name, town, home, round(90 * 2 ** trait[2]), *np.round(centre + 0.03 * trait[:2], 4)

    def visits(self, count):
        """For each visit: the clicks, the listing that the guest would book, and the others, likeliest skips first."""
        rng = self.rng
        for start in range(0, count, BATCH):
            towns = (len(self.towns) * rng.random(min(BATCH, count - start)) ** 1.5).astype(int)
            distance = ((self.traits[towns] - rng.uniform(-1, 1, (len(towns), 1, 3))) ** 2).sum(-1)
            orders = [preferred(rng, self.charm[towns] - care * distance) for care in (2, 6, -0.3)]
            for town, browsed, wanted, shown in zip(towns, *orders, strict=True):
                names, clicks = self.names[town], browsed[browsed != wanted[0]][: 2 + rng.poisson(4)]
                others = shown[~np.isin(shown, [*clicks, wanted[0]])]
                yield names[rng.permutation(clicks)].tolist(), str(names[wanted[0]]), names[others].tolist()

    def events(self, sessions):
        for session, (clicks, choice, others) in enumerate(self.visits(sessions), 1):
            steps = [(item, "impression") for item in others[:2]] + [(item, "click") for item in clicks]
            if self.rng.random() < 0.3:
                steps.append((choice, "book"))
            times = NEW_YEAR + 600 * session + np.cumsum(self.rng.integers(5, 120, len(steps)))
            yield from ((session, time, *step) for time, step in zip(times.tolist(), steps, strict=True))


def booking_site(folder, rng, sessions=440, regions=3, listings=24, held_out=0):
    site = BookingSite(rng, regions, listings)
    write(folder / "listings.csv", ["item", "region", "type", "price", "latitude", "longitude"], site.listings())
    write(folder / "clicks.csv", ["session", "time", "item", "event"], site.events(sessions))
    if held_out:
        with (folder / "test.jsonl").open("w", encoding="utf-8") as file:
            for clicks, choice, others in site.visits(held_out):
                candidates = [choice, *rng.permutation(others)[:49].tolist()]
                print(json.dumps({"clicks": clicks, "candidates": candidates}), file=file)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter, argument_default=argparse.SUPPRESS
    )
    parser.add_argument("folder", type=Path)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--sessions", type=int)
    parser.add_argument("--regions", type=int)
    parser.add_argument("--listings", type=int, help="in each region")
    parser.add_argument("--held-out", type=int, help="visits for test.jsonl: clicks, and candidates, the booked first")
    sizes = vars(parser.parse_args())
    folder, seed = sizes.pop("folder"), sizes.pop("seed")
    folder.mkdir(parents=True, exist_ok=True)
    shop(folder, np.random.default_rng(seed))
    cinema(folder, np.random.default_rng(seed))
    firm(folder, np.random.default_rng(seed))
    booking_site(folder, np.random.default_rng(seed), **sizes)
