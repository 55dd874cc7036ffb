import random
import re

import numpy as np
import pyarrow as pa
import pytest

from motherlode.sketches.text import alignment
from motherlode.sketches.text.phrases import Phrases
from motherlode.transforms.plans.text.similar import Similar
from tests import unusual_reference as reference
from tests.transforms.text.running import rows_of

LETTERS = {"char": ["ab", "aあい*\\", "abcdefgh"], "word": [["a ", "ab ", "あ  ", "* "]]}


def texts(seed, unit, count, longest, separator=""):
    chance = random.Random(seed)
    letters, made = chance.choice(LETTERS[unit]), ["ab", "ab"]

    def phrase():
        return "".join(chance.choices(letters, k=chance.randint(0, longest)))

    while len(made) < count:
        fresh = separator.join(phrase() for _ in range(chance.randint(1, 4) if separator else 1))
        made.append(chance.choice([fresh] * 6 + [None, chance.choice(made)]))
    return made


def blocks_of(pattern, unit):
    """The pattern's blocks as tuples of units, with an empty one beside a star at either end."""
    tokens = re.findall(r"\\.|.", pattern) if unit == "char" else pattern.split()
    blocks = [()]
    for token in tokens:
        if token == "*":
            blocks.append(())
        else:
            blocks[-1] += (re.sub(r"\\(.)", r"\1", token),)
    return blocks


def fits(blocks, text, unit):
    wanted = ".*".join("".join(f"<{re.escape(piece)}>" for piece in block) for block in blocks)
    return re.fullmatch(wanted, "".join(f"<{u}>" for u in reference.sequences(text, unit)[0]))


@pytest.mark.parametrize("unit", ["char", "word"])
@pytest.mark.parametrize("separator", [None, "//"])
def test_the_closest_pairs_are_those_of_trying_all_and_each_pattern_earns_its_score(
    unit, separator
):
    for seed in range(30):
        documents = texts(seed, unit, 14, 5 if separator else 12, separator or "")
        ours, theirs = (documents[::2], documents[1::2]) if seed % 3 == 0 else (documents, None)
        top, penalty = [1, 4, 10, 1000][seed % 4], [0.9, 0, 0.25, 1, 1.7][seed % 5]
        rows = rows_of(Similar(top, penalty, separator), ours, seed, unit, theirs)
        expected = reference.closest(
            ours, top, theirs, penalty=penalty, separator=separator, unit=unit
        )
        assert [(row["left"], row["right"], row["score"]) for row in rows] == expected, seed
        for row in rows:
            patterns = [blocks_of(part, unit) for part in row["pattern"].split("//")]
            earned = sum(len(block) - penalty for blocks in patterns for block in blocks if block)
            assert earned == pytest.approx(row["score"]), seed
            for text in (ours[row["left"]], (theirs or ours)[row["right"]]):
                assert all(
                    any(fits(blocks, p, unit) for p in text.split("//")) for blocks in patterns
                )


@pytest.mark.parametrize(
    ("count", "longest", "separator"), [(60, 700, ""), (700, 20, ""), (300, 30, "/")]
)
def test_no_bound_loses_a_pair_among_long_texts_or_many(count, longest, separator):
    for seed in range(3):
        documents = [text for text in texts(seed, "char", count, longest, separator) if text]
        coded, _ = Phrases(pa.array(documents), "char", separator).coded()
        room, pairs = (
            alignment.aligner(coded, 9000),
            np.transpose(np.triu_indices(len(documents), 1)),
        )
        scores = np.array([alignment.similarity(coded, room, *pair) for pair in pairs.tolist()])
        rows = rows_of(Similar(40, 0.9, separator or None), documents, seed, "char")
        expected = pairs[np.argsort(-scores, kind="stable")[:40]].tolist()
        assert [[row["left"], row["right"]] for row in rows] == expected
