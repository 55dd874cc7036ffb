"""Word salad: a few template sentences, taken from real text, with keywords swapped in; and how
well a score tells it from the rest."""

import random
import re

import numpy as np


def salads(
    sources: list[str], count: int, every: int = 10, templates: int = 40, seed: int = 0
) -> list[str]:
    """Each has four to eight of the sentences, with a random keyword for one word in `every`."""
    chance = random.Random(seed)
    sentences = [s.split() for text in sources for s in re.split(r"(?<=\.)\s+", text)]
    chosen = chance.sample([words for words in sentences if 12 <= len(words) <= 35], templates)
    keywords = sorted({w for words in sentences for w in words if w.isalpha() and len(w) > 3})
    gaps = [set(chance.sample(range(len(words)), len(words) // every)) for words in chosen]

    def sentence(n: int) -> str:
        return " ".join(
            chance.choice(keywords) if at in gaps[n] else word for at, word in enumerate(chosen[n])
        )

    return [
        " ".join(map(sentence, chance.sample(range(templates), chance.randint(4, 8))))
        for _ in range(count)
    ]


def auc(scores: np.ndarray, is_spam: np.ndarray) -> float:
    """The chance that spam scores lower than the rest."""
    rest = np.sort(scores[~is_spam])
    below = sum(np.searchsorted(rest, scores[is_spam], side) for side in ("left", "right"))
    return float(1 - below.mean() / 2 / len(rest))
