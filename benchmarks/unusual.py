"""`complexity`, `peculiar`, `surprise` and `similar`: their speed, and what they find in public data.

The data sets are read from ../shared/data, beside the checkout.
"""

import csv
import gzip
import json
import random
import re
import tempfile
import time
import zlib
from collections import Counter
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from benchmarks import text
from benchmarks.clusters import spark_session
from benchmarks.harness import Timed, benchmark, check, motherlode, race, report, row
from benchmarks.salad import auc, salads
from motherlode import pipelines
from motherlode.sketches.kernel import kernel
from motherlode.sketches.text import alignment
from motherlode.sketches.text.alignment import similarity
from motherlode.sketches.text.complexity import ESTIMATES
from motherlode.sketches.text.corpus import COMPLEMENT
from motherlode.sketches.text.phrases import Phrases

DATA = Path(__file__).parents[2] / "shared" / "data"
SUBTILIS = DATA / "genomes/bsubtilis_168_NC_000964.3.fna.gz"
COLI = DATA / "genomes/ecoli_k12_mg1655.fasta.gz"
THETAS = {(1.1, 5, 10): 14, (10, 2, 15): 12}  # the published settings, with their numbers of pairs


def records(name: str) -> list[dict[str, Any]]:
    with gzip.open(DATA / "text" / name, "rt", newline="") as lines:
        return list(csv.DictReader(lines) if ".csv" in name else map(json.loads, lines))


def articles() -> list[str]:
    return [article["text"] for article in records("reuters21578/articles.jsonl.gz")]


def among_articles(every: int, seed: int) -> tuple[list[str], list[bool]]:
    """2,000 articles drawn at random, and 200 salads made from the others."""
    shuffled = random.Random(seed).sample(found := articles(), len(found))
    return shuffled[:2000] + salads(shuffled[2000:], 200, every, seed=seed), [False] * 2000 + [
        True
    ] * 200


@benchmark
def quality() -> None:
    sms, mail = records("spam/sms_spam.csv.gz"), records("spam/spamassassin_1.jsonl.gz")
    sets = {
        f"salad, a keyword in {n} words, seed {seed}": among_articles(n, seed)
        for n in (10, 5)
        for seed in (1, 2, 3)
    }
    sets["SMS"] = [one["text"] for one in sms], [one["type"] == "spam" for one in sms]
    sets["SpamAssassin"] = [one["text"] for one in mail], [one["label"] == "spam" for one in mail]
    bodies = [one["text"].partition("\n\n")[2] or " " for one in mail]
    sets["SpamAssassin without headers"] = bodies, sets["SpamAssassin"][1]
    for name, (texts, labels) in sets.items():
        is_spam = np.array(labels)
        packed = np.array([len(zlib.compress(one.encode(), 9)) / len(one) for one in texts])
        for estimate in ESTIMATES:
            found = pipelines.complexity({"text": texts}, estimate=estimate)
            flagged = found["flagged"].to_numpy()
            hits, area = (flagged & is_spam).sum(), auc(found["complexity"].to_numpy(), is_spam)
            verdict = (
                f"precision {hits / max(flagged.sum(), 1):.2f}, recall {hits / is_spam.sum():.2f}"
            )
            verdict = f"{verdict} under {found['threshold'][0]}" if flagged.any() else "no valley"
            row(
                f"{name}: {estimate}",
                "zlib",
                f"AUC {area:.3f}",
                f"{auc(packed, is_spam):.3f}",
                verdict,
                "",
            )


@benchmark
def complexity() -> None:
    corpus = text.sample(10**8)
    whole, sharded, peer = race(
        lambda: motherlode("complexity", corpus.path, "--shards", 1, "--json"),
        lambda: motherlode("complexity", corpus.path, "--json"),
        lambda: text.baseline(corpus),
        rounds=2,
    )
    check(whole.answer == sharded.answer, "one shard and many give the same rows")
    report(f"`complexity`, {corpus}, one shard", text.BASELINE, whole, peer, 1 / 3)
    report(f"`complexity`, {corpus}, sharded", text.BASELINE, sharded, peer)


@benchmark
def tenfold() -> None:
    text.tenfold("complexity")


def _strands(*genomes: Path) -> Timed:
    bases = [b"".join(gzip.decompress(path.read_bytes()).split(b"\n")[1:]) for path in genomes]
    both = b"".join(strand + strand[::-1].translate(COMPLEMENT) for strand in bases)
    return text.time_arrays(np.frombuffer(both, np.uint8).copy())


@benchmark
def genomes() -> None:
    baseline, strands = partial(_strands, SUBTILIS, COLI), "--both-strands"
    for thetas, pairs in THETAS.items():
        flags = "--theta-target={} --theta-background={} --min-count={}".format(*thetas).split()
        call = partial(
            motherlode, "peculiar", SUBTILIS, "--background", COLI, strands, *flags, "--json"
        )
        ours, peer = race(call, baseline)
        check(len(ours.answer) == pairs, "there are as many pairs as brute force finds")
        report(f"`peculiar` at {thetas}", text.BASELINE, ours, peer, 1 / 2)
    for order in (0, 3):
        with text.scratch_output() as output:
            call = partial(
                motherlode,
                "surprise",
                SUBTILIS,
                COLI,
                strands,
                "--order",
                order,
                "--output",
                output,
            )
            ours, peer = race(call, baseline)
        report(f"`surprise --order {order}`", text.BASELINE, ours, peer, 1 / 2)


@benchmark
def lengths() -> None:
    """How many strings each method reports in B. subtilis, by length."""
    found = {}
    for min_z, order in ((10, 0), (100, 0), (10, 2), (10, 5)):
        rows = pipelines.surprise(SUBTILIS, both_strands=True, min_z=min_z, order=order)
        found[f"z of {min_z}, order {order}"] = rows["length"].to_pylist()
    for thetas in (*THETAS, (2, 2, 10)):
        options = dict(zip(("theta_target", "theta_background", "min_count"), thetas, strict=True))
        rows = pipelines.peculiar(SUBTILIS, background=COLI, both_strands=True, **options)
        found[f"pairs at {thetas}"] = [len(pair["x"] + pair["y"]) for pair in rows.to_pylist()]
    for name, sizes in found.items():
        row(name, "", f"{len(sizes):,} rows", dict(sorted(Counter(sizes).items())), "", "")


@kernel
def _try_all(coded: Any, room: Any, left: int, scores: np.ndarray) -> None:
    for right in range(left + 1, len(scores)):
        scores[right] = similarity(coded, room, left, right)


def trying_all(texts: list[str], phrases: str | None, lefts: Any) -> Timed:
    """The best 100 pairs whose left text is one of these, as (-score, left, right)."""
    coded, _ = Phrases(pa.array(texts), "char", phrases).coded()
    room, best = alignment.aligner(coded, 9000), list[tuple[float, int, int]]()
    scores, seconds = np.zeros(len(texts), np.int64), 0.0
    _try_all(coded, room, len(texts), scores)
    for left in lefts:
        scores[:], started = 0, time.perf_counter()
        _try_all(coded, room, left, scores)
        seconds += time.perf_counter() - started
        rights = np.flatnonzero(scores >= (-best[-1][0] * alignment.WORTH - 1 if best[99:] else 1))
        best = sorted(best + [(-scores[n] / alignment.WORTH, left, int(n)) for n in rights])[:100]
    return Timed(seconds, best)


def _closest(texts: list[str], phrases: str | None = None) -> Timed:
    """The whole command, on one core as trying all is."""
    with tempfile.TemporaryDirectory() as folder:
        pq.write_table(pa.table({"text": texts}), path := Path(folder, "texts.parquet"))
        options = "--workers", 1, "--json", *(("--phrases", phrases) if phrases else ())
        (ours,) = race(lambda: motherlode("similar", path, *options), rounds=2)
    return ours._replace(
        answer=[(-pair["score"], pair["left"], pair["right"]) for pair in ours.answer]
    )


@benchmark
def similar_poems() -> None:
    poems = [poem["kana"] for poem in records("waka/manyoshu.jsonl.gz")]
    for phrases in (" ", None):
        ours, peer = _closest(poems, phrases), trying_all(poems, phrases, range(len(poems)))
        check(ours.answer == peer.answer, "the pairs are those of trying all")
        report(
            f"`similar`, Man'yōshū, {'by phrase' if phrases else 'whole'}",
            "trying all",
            ours,
            peer,
            10,
        )


def short_texts() -> dict[str, list[str]]:
    """Clauses of news, some nearly alike; and runs of its words in random order, of which none are."""
    chance, news = random.Random(0), " ".join(" ".join(articles()).split())
    clauses = sorted({one for one in re.split(r"[.,] ", news) if 15 <= len(one) <= 200})
    words = news.split()
    jumbles = [" ".join(chance.choices(words, k=8)) for _ in range(100_000)]
    return {"clauses": chance.sample(clauses, 100_000), "jumbles": jumbles}


@benchmark
def similar_texts() -> None:
    """Trying all of 100,000 takes hours, so it is timed on 40 rows, and run whole on 2,000 texts."""
    for name, texts in short_texts().items():
        few = texts[:2000]
        check(_closest(few).answer == trying_all(few, None, range(2000)).answer, "no pair is lost")
        ours, lefts = _closest(texts), range(1250, len(texts), 2500)
        peer = trying_all(texts, None, lefts)
        check(
            all(pair in ours.answer or pair > ours.answer[-1] for pair in peer.answer), "nor of all"
        )
        whole = peer._replace(seconds=peer.seconds * len(texts) / len(lefts))
        report(f"`similar`, 100,000 {name}", "trying all, scaled up", ours, whole, 10)


@benchmark
def engines() -> None:
    spark_session()
    code, clauses = text.sample(10**7).path, {"text": short_texts()["clauses"]}
    calls = {
        "`complexity`, 10 MB in 4 shards": lambda **on: pipelines.complexity(code, shards=4, **on),
        "`peculiar`, the genomes": lambda **on: pipelines.peculiar(
            SUBTILIS, background=COLI, both_strands=True, **on
        ),
        "`surprise`, B. subtilis": lambda **on: pipelines.surprise(
            SUBTILIS, both_strands=True, **on
        ),
        "`similar`, 100,000 clauses": lambda **on: pipelines.similar(clauses, **on),
    }
    for work, call in calls.items():
        local, *others = race(
            *(partial(call, engine=name) for name in ("local", "beam", "spark")), rounds=2
        )
        for name, ours in zip(("Beam", "Spark"), others, strict=True):
            check(ours.answer == local.answer, "every engine gives the same rows")
            report(f"{work}, on {name}, warm", "local", ours, local)
