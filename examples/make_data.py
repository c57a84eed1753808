"""Write the small files that the manual's examples read. Usage: python make_data.py FOLDER

The novel comes with NetworkX and the wines with scikit-learn. The rest is made up from fixed seeds.
"""

import itertools
import random
import sqlite3
import sys
from contextlib import closing
from datetime import datetime, timedelta
from pathlib import Path

import networkx as nx
import pandas as pd
from sklearn.datasets import load_wine


def write_edges(graph: nx.Graph, path: Path) -> None:
    pd.DataFrame(list(graph.edges), columns=["source", "target"]).to_csv(path, index=False)


def write_mail(folder: Path) -> None:
    """Write a firm's staff list, and its mail, most of which stays within a department."""
    rng = random.Random(0)
    departments = ["sales"] * 50 + ["research"] * 40 + ["legal"] * 30
    addresses = [f"{name}{number}@example.com" for number, name in enumerate(departments)]
    staff = {
        "node": addresses,
        "department": departments,
        "age": [rng.randint(22, 64) for _ in addresses],
        "manager": [addresses[departments.index(name) + rng.randrange(3)] for name in departments],
    }
    pd.DataFrame(staff).to_csv(folder / "staff.csv", index=False)

    activity = [rng.lognormvariate(0, 0.6) for _ in addresses]
    messages = []
    for sender in rng.choices(range(len(addresses)), activity, k=500):
        chances = [
            level * (12 if name == departments[sender] else 1) * (other != sender)
            for other, (level, name) in enumerate(zip(activity, departments, strict=True))
        ]
        ends = addresses[sender], rng.choices(addresses, chances)[0]
        sent = datetime(2024, 1, 1) + timedelta(minutes=rng.randrange(500_000))
        for _ in range(rng.choice([1, 1, 2, 3, 6])):  # A thread, in which the two take turns.
            messages.append((*ends, sent))
            ends, sent = ends[::-1], sent + timedelta(minutes=rng.randrange(5, 600))
    mail = pd.DataFrame(messages, columns=["from", "to", "sent"]).sort_values("sent")
    mail.to_csv(folder / "mail.csv", index=False)


def write_payments(folder: Path) -> None:
    """Write a log of payments in office hours, some of which are repeated or refunded at once."""
    rng, rows = random.Random(0), []
    for payer, payee in nx.powerlaw_cluster_graph(150, 3, 0.4, seed=0).edges:
        usual = rng.lognormvariate(4, 1)
        for _ in range(rng.choice([1, 1, 2, 4, 8])):
            day = datetime(2024, 1, 1) + timedelta(weeks=rng.randrange(30), days=rng.randrange(5))
            paid, ends = day + timedelta(hours=9, seconds=rng.randrange(25_000)), (payer, payee)
            for _ in range(rng.choice([1, 1, 2, 3])):
                amount = usual * rng.lognormvariate(0, 0.2)
                channel = "wire" if amount > 150 else rng.choice(["card", "app"])
                rows.append((*(f"account{end}" for end in ends), paid, f"{amount:.2f}", channel))
                paid += timedelta(seconds=rng.randrange(20, 600))
                ends = ends[:: rng.choice([1, -1])]
    log = pd.DataFrame(rows, columns=["payer", "payee", "paid", "amount", "channel"])
    log.sort_values("paid").to_csv(folder / "payments.csv", index=False)


def write_purchases(folder: Path) -> None:
    """Write the albums that 80 customers bought, mostly in one genre each, and two new ones."""
    rng = random.Random(0)
    genres = ["jazz", "folk", "opera", "techno"]
    albums = [f"{genre}-{number}" for genre in genres for number in range(1, 16)]
    rows = []
    for number in range(80):
        liked = [album for album in albums if album.startswith(genres[number % len(genres)])]
        bought = {*rng.sample(liked, rng.randint(3, 8)), rng.choice(albums)}
        rows += [(f"customer-{number}", album) for album in sorted(bought)]
    pd.DataFrame(rows, columns=["user", "item"]).to_csv(folder / "purchases.csv", index=False)
    new = {"user": ["Ann", "Ann", "Bob"], "item": ["jazz-1", "jazz-2", "opera-7"]}
    pd.DataFrame(new).to_csv(folder / "new-customers.csv", index=False)


def write_shop(folder: Path) -> None:
    """Write those purchases as a database, with tables of the customers, albums and genres."""
    rng, bought = random.Random(0), pd.read_csv(folder / "purchases.csv")
    customer, album = (bought[name].factorize(sort=True) for name in ("user", "item"))
    genre, genres = album[1].str.split("-").str[0].factorize()
    tables = {
        "genre (id INTEGER PRIMARY KEY, name TEXT NOT NULL)": enumerate(genres),
        "customer (id INTEGER PRIMARY KEY, email TEXT NOT NULL UNIQUE)": enumerate(
            customer[1] + "@example.com"
        ),
        "album (id INTEGER PRIMARY KEY, title TEXT, genre_id REFERENCES genre, price REAL)": (
            (number, title, int(genre[number]), round(8 + 3 * genre[number] + rng.random(), 2))
            for number, title in enumerate(album[1])
        ),
        "purchase (customer_id REFERENCES customer, album_id REFERENCES album, "
        "PRIMARY KEY (customer_id, album_id))": zip(
            customer[0].tolist(), album[0].tolist(), strict=True
        ),
    }
    (folder / "shop.sqlite").unlink(missing_ok=True)
    with closing(sqlite3.connect(folder / "shop.sqlite")) as database, database:
        for definition, rows in tables.items():
            database.execute(f"CREATE TABLE {definition}")
            for row in rows:
                marks = ", ".join("?" * len(row))
                database.execute(f"INSERT INTO {definition.split()[0]} VALUES ({marks})", row)


def write_facts(folder: Path) -> None:
    """Write where people live and work, and two queries whose answers are left out."""
    rng = random.Random(0)
    cities = {
        "Norway": ["Oslo", "Bergen"],
        "Peru": ["Lima", "Cusco"],
        "Japan": ["Osaka", "Kyoto"],
        "Ghana": ["Accra", "Kumasi"],
    }
    country_of = {city: country for country, names in cities.items() for city in names}
    facts = [(city, "city_in", country) for city, country in country_of.items()]
    facts += [(f"{city}_Bank", "based_in", city) for city in country_of]
    for number in range(120):
        person, city = f"person{number}", rng.choice(list(country_of))
        facts += [
            (person, "lives_in", city),
            (person, "works_at", f"{city}_Bank"),
            (person, "citizen_of", country_of[city]),
        ]
    facts += [("Ann", "lives_in", "Oslo"), ("Bob", "works_at", "Lima_Bank")]
    queries = [("Ann", "citizen_of", "?"), ("Bob", "lives_in", "?")]
    for name, rows in (("facts.tsv", facts), ("queries.tsv", queries)):
        table = pd.DataFrame(rows, columns=["head", "relation", "tail"])
        table.to_csv(folder / name, sep="\t", index=False)


def write_wines(folder: Path) -> None:
    """Write 173 wines with one label in five, five more wines, and a graph with false edges."""
    rng = random.Random(0)
    measurements, classes = load_wine(return_X_y=True, as_frame=True)
    wines = measurements.assign(cultivar=classes.map(dict(enumerate("ABC"))))
    wines.index = pd.Index([f"wine-{number}" for number in wines.index], name="id")
    new = wines.iloc[1::40]
    wines = wines.drop(new.index)
    new.drop(columns="cultivar").to_csv(folder / "new-wines.csv")

    pairs = list(itertools.combinations(wines.index, 2))
    cultivar = wines["cultivar"].to_dict()
    alike = [(one, other) for one, other in pairs if cultivar[one] == cultivar[other]]
    links = nx.Graph(rng.sample(alike, 700) + rng.sample(pairs, 150))
    write_edges(links, folder / "wine-links.csv")

    wines["cultivar"] = wines["cultivar"].where([row % 5 == 0 for row in range(len(wines))])
    wines.to_csv(folder / "wines.csv")


def write_tickets(folder: Path) -> None:
    """Write 300 support tickets, of which every tenth names the team that took it."""
    rng = random.Random(0)
    topics = {
        "billing": ["invoice", "refund", "receipt", "payment"],
        "shipping": ["parcel", "courier", "delivery", "tracking number"],
        "accounts": ["password", "login", "profile", "username"],
    }
    openings = ["Please help with my", "Something is wrong with the", "I have a question on the"]
    rows = []
    for number in range(300):
        team = list(topics)[number % len(topics)]
        first, second = rng.sample(topics[team], 2)
        message = f"{rng.choice(openings)} {first}, and also the {second}."
        tags = "|".join(rng.sample(["app", "web", "urgent", "new", "trial"], 2))
        rows.append((message, tags, rng.randint(18, 80), "" if number % 10 else team))
    tickets = pd.DataFrame(rows, columns=["message", "tags", "age", "team"])
    tickets.to_csv(folder / "tickets.csv", index=False)


def write_corpus(folder: Path, seeds: range) -> None:
    """Write a graph with hubs and triangles for each seed."""
    folder.mkdir(exist_ok=True)
    for seed in seeds:
        graph = nx.powerlaw_cluster_graph(100 + 20 * seed, 3, 0.5, seed=seed)
        write_edges(graph, folder / f"network-{seed}.csv")


def write_all(folder: Path) -> None:
    """Write every example file into `folder`, which is made if it is missing."""
    folder.mkdir(parents=True, exist_ok=True)
    write_edges(nx.les_miserables_graph(), folder / "novel.csv")
    write_mail(folder)
    write_payments(folder)
    write_purchases(folder)
    write_shop(folder)
    write_facts(folder)
    write_wines(folder)
    write_tickets(folder)
    write_corpus(folder / "graphs", range(6))
    write_corpus(folder / "other-graphs", range(6, 8))


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit("Usage: python make_data.py FOLDER")
    write_all(Path(sys.argv[1]))
