"""Small generated files, under the names that the manual's examples use."""

import gzip
import json
import random

import pyarrow as pa
import pyarrow.csv
import pyarrow.parquet as pq

from benchmarks import datasets

START = 1_713_484_800
ROWS = 400


def write_inputs(folder):
    chance = random.Random(0)

    def column(*values):
        return chance.choices(values, k=ROWS)

    def numbers():
        return [round(chance.gauss(50, 9), 2) for _ in range(ROWS)]

    def sentence():
        return " ".join(
            chance.choices(
                ["we", "discuss", "about", "the", "price", "of", "tea", "in", "old", "china"], k=9
            )
        )

    times, ids = [START + 60 * row for row in range(ROWS)], list(range(ROWS))
    hosts, footer = [f"10.0.0.{n}" for n in range(9)], " ".join(sentence() for _ in range(8))
    connections = {
        "ts": times,
        "uid": ids,
        "id.orig_h": column(*hosts),
        "id.orig_p": column(4000, 4001),
        "id.resp_h": column(*hosts),
        "id.resp_p": column(22, 80, 443),
        "proto": column("tcp", "udp"),
        "service": column("ssh", "http", "-"),
        "duration": numbers(),
        "orig_bytes": ids,
        "resp_bytes": ids,
        "conn_state": column("SF", "S0", "REJ"),
    }
    zeek = "#fields\t" + "".join(
        "\t".join(map(str, row)) + "\n"
        for row in [connections, *zip(*connections.values(), strict=True)]
    )
    access = "".join(
        f'{host} - - [19/Apr/2024:08:00:00 +0000] "GET /{status} HTTP/1.1" {status} 5 "-" "-"\n'
        for host, status in zip(column(*hosts), column(200, 404), strict=True)
    )
    texts = [f"{sentence()} {footer * (row % 4 == 0)}" for row in range(60)]
    documents = {
        "id": ids[:60],
        "text": texts,
        "body": texts,
        "title": [text[:20] for text in texts],
        "kana": [text[:20] for text in texts],
    }
    events = {
        "ts": times,
        "type": column("a", "b"),
        "src": column(*hosts),
        "user": column(1, 2),
        "page": column("/", "/x"),
    }
    orders = {
        "order_id": column(*range(99)),
        "user_id": column(1, 2),
        "product": column("tea", "milk", "jam"),
    }
    readings = {"class": column("up", "down"), "lat": numbers(), "lon": numbers(), "trip": ids}
    baskets = "".join(",".join(chance.sample("abcde", chance.randint(1, 4))) + "\n" for _ in ids)
    genome = ">one\n" + "".join(chance.choices("ACGT", k=3000)) + "\n"
    contents = {
        "conn.log conn.log.gz monday.log.gz tuesday.log.gz logs/2024-04-19.log.gz": zeek,
        "access.log": access,
        "articles.jsonl.gz posts.jsonl.gz mail.jsonl.gz test.jsonl poems.jsonl older.jsonl": documents,
        "posts.parquet train.parquet test.parquet titles.csv new.csv": documents,
        "essays.txt edited.txt": "\n".join(texts),
        "events.jsonl clicks.csv flows/a.parquet": events,
        "orders.parquet orders/a.parquet": orders,
        "users.csv": {"id": [1, 2]},
        "elec.csv.gz today.csv trips.parquet": readings,
        "tweets.csv": {"timestamp": times, "value": numbers()},
        "prices.csv": {"tea": numbers(), "jam": numbers()},
        "metrics.parquet": {"ts": times, "host": column(*hosts[:2]), "cpu": numbers()},
        "groceries.csv": baskets,
        "baskets.dat": baskets.replace(",", " "),
        "genome.fasta.gz one.fasta other.fasta": genome,
        "mondial.xml.gz feed.xml": "<all>" + "<movie><title/><year/></movie>" * 50 + "</all>",
        "responses/a.json": json.dumps([{"a": {"b": 1}}] * 200),
        "pipelines/a.py pipelines/b.py": footer,
    }
    for number, text in enumerate(texts[:12]):
        contents[
            f"pages/{number}.html corpus/{number}.txt train/{number}.txt archive/{number}.txt"
        ] = text
    for names, content in contents.items():
        for name in names.split():
            _write(folder / name, content)
    datasets.write(datasets.flows, 5000, folder / "sample/flows.csv.gz")


def _write(path, content):
    path.parent.mkdir(exist_ok=True)
    if ".parquet" in path.name:
        pq.write_table(pa.table(content), path)
        return
    if isinstance(content, str):
        data = content.encode()
    elif ".csv" in path.name:
        pa.csv.write_csv(pa.table(content), sink := pa.BufferOutputStream())
        data = sink.getvalue().to_pybytes()
    else:
        data = "".join(f"{json.dumps(row)}\n" for row in pa.table(content).to_pylist()).encode()
    path.write_bytes(gzip.compress(data) if path.suffix == ".gz" else data)
