"""Slow, plain versions of the learners, and seeded data for them."""

import math
from collections import Counter
from itertools import pairwise
from statistics import NormalDist, fmean, pvariance

import numpy as np
import pyarrow as pa


def mixed(seed, rows, missing=0.0):
    """Two numbers and a colour, which decide among three classes with 5% of noise."""
    random = np.random.default_rng(seed)
    x, y = random.random(rows), 1e9 + 50 * random.normal(size=rows)
    colour = random.choice(["red", "green", "blue", "grey"], rows)
    label = np.where(colour == "red", 2, (x > 0.4) ^ (y > 1e9 + 30))
    label = np.where(random.random(rows) < 0.05, random.integers(0, 3, rows), label)
    columns = {"x": x, "y": y, "colour": colour, "same": np.full(rows, 7), "label": label}
    return pa.table(
        {
            name: pa.array(values, mask=random.random(rows) < missing)
            for name, values in columns.items()
        }
    )


def blobs(seed, rows, centres):
    random = np.random.default_rng(seed)
    truth = random.integers(0, len(centres), rows)
    return np.array(centres, float)[truth] + random.normal(size=(rows, len(centres[0]))), truth


def cut_anywhere(table, seed=0):
    """Batches of every size, empty ones and single records among them."""
    ends = np.random.default_rng(seed).integers(0, len(table), 12).tolist()
    ends = sorted([0, 0, 1, 2, 50, 99, 100, 101, *ends, len(table)])
    return [table.slice(start, end - start) for start, end in pairwise(ends)]


def rand_index(left, right):
    """Hubert and Arabie's adjusted one."""

    def pairs(labels):
        return sum(math.comb(count, 2) for count in Counter(labels).values())

    both, ours, theirs = pairs(zip(left, right, strict=True)), pairs(left), pairs(right)
    expected = ours * theirs / math.comb(len(left), 2)
    return (both - expected) / ((ours + theirs) / 2 - expected)


def area_under_curve(is_odd, scores):
    usual = np.sort(scores[~is_odd])
    return np.searchsorted(usual, scores[is_odd]).mean() / len(usual)


def ward(points, weights, count):
    """The sets of points that are left when the cheapest two are joined, again and again."""

    def deviation(members):
        own, weight = points[list(members)], weights[list(members)]
        return weight @ ((own - np.average(own, 0, weight)) ** 2).sum(axis=1)

    clusters = {frozenset([point]) for point in range(len(points))}
    while len(clusters) > count:
        pairs = [(a, b) for a in clusters for b in clusters if min(a) < min(b)]
        a, b = min(pairs, key=lambda p: deviation(p[0] | p[1]) - deviation(p[0]) - deviation(p[1]))
        clusters = clusters - {a, b} | {a | b}
    return clusters


class Node:
    def __init__(self, totals=()):
        self.records, self.totals, self.test = [], Counter(totals), None
        self.bayes_hits = self.majority_hits = 0


class SlowTree:
    """VFDT whose leaves keep their records, and work everything out from them."""

    def __init__(self, numeric, categorical, grace, tie):
        self.numeric, self.categorical, self.grace, self.tie = numeric, categorical, grace, tie
        self.root, self.learnt, self.classes = Node(), [], []

    def step(self, record):
        """The chance of each class, before the record is learnt."""
        leaf, label = self.leaf_of(record), record["label"]
        bayes, total = self.bayes(leaf, record), leaf.totals.total()
        majority = {each: leaf.totals[each] / total for each in self.classes if total}
        chances = bayes if bayes and leaf.bayes_hits >= leaf.majority_hits else majority
        if label is not None:
            self.classes += [label] * (label not in self.classes)
            leaf.bayes_hits += max(bayes, key=bayes.get, default=None) == label
            leaf.majority_hits += bool(bayes) and max(majority, key=majority.get) == label
            leaf.totals[label] += 1
            leaf.records.append(record)
            self.learnt.append(record)
            if len(leaf.records) % self.grace == 0:
                self.try_split(leaf)
        return chances

    def leaf_of(self, record):
        node = self.root
        while node.test:
            name, cut = node.test
            if name in self.categorical:
                node = node.left if record[name] == cut else node.right
            elif record[name] is None:
                node = node.heavier
            else:
                node = node.left if record[name] <= cut else node.right
        return node

    def values(self, records, name, label=None):
        kept = [each[name] for each in records if label in (None, each["label"])]
        return kept if name in self.categorical else [each for each in kept if each is not None]

    def bayes(self, leaf, record):
        logs = {
            c: math.log(leaf.totals[c])
            for c in self.classes
            if self.values(leaf.records, "label", c)
        }
        for name in self.numeric:
            every = np.array(self.values(self.learnt, name))
            for label in logs if record[name] is not None and len(set(every)) > 1 else ():
                own = np.array(self.values(leaf.records, name, label))
                squares = len(own) and len(own) * own.var()
                variance = (squares + 0.1 * every.var()) / (len(own) + 0.1)
                gap = record[name] - (own if len(own) else every).mean()
                logs[label] -= math.log(variance) / 2 + 2.5 * math.log1p(gap**2 / variance / 4)
        for name in self.categorical:
            kinds = len(set(self.values(self.learnt, name)) - {None}) + 3
            for label in logs if record[name] in self.values(leaf.records, name) else ():
                own = self.values(leaf.records, name, label)
                logs[label] += math.log((own.count(record[name]) + 1 / kinds) / (len(own) + 1))
        total = sum(map(math.exp, logs.values()))
        return {label: math.exp(log) / total for label, log in logs.items()}

    def sides(self, leaf, name, cut):
        left, right = Counter(), Counter()
        for label in self.classes:
            own = self.values(leaf.records, name, label)
            if name in self.categorical:
                left[label] = own.count(cut)
            elif own and min(own) <= cut < max(own):
                left[label] = len(own) * NormalDist(fmean(own), pvariance(own) ** 0.5).cdf(cut)
            else:
                left[label] = sum(value <= cut for value in own)
            right[label] = len(own) - left[label]
        return left, right

    def best_test(self, leaf, name):
        def bits(counts):
            return sum(n * math.log2(counts.total() / n) for n in counts.values() if n > 0)

        every, found = self.values(leaf.records, name), [(0, None)]
        cuts = dict.fromkeys(every)
        if name in self.numeric:
            cuts = np.linspace(min(every), max(every), 12)[1:-1]
        for cut in cuts:
            left, right = self.sides(leaf, name, cut)
            if min(left.total(), right.total()) > 0.01 * len(every):
                found.append((bits(left + right) - bits(left) - bits(right), (name, cut)))
        return max(found, key=lambda each: each[0])

    def try_split(self, leaf):
        tests = [self.best_test(leaf, name) for name in self.numeric + self.categorical]
        (best, test), (second, _), *_ = sorted(tests, key=lambda each: -each[0])
        count, kinds = len(leaf.records), len(set(self.values(leaf.records, "label")))
        margin = math.sqrt(math.log(1e7) / (2 * count))
        is_settled = (best - second) / count > margin * math.log2(kinds) or margin < self.tie
        if is_settled and best * math.log(2) >= math.log(1e7) / 2 + kinds:
            left, right = self.sides(leaf, *test)
            leaf.test, leaf.left, leaf.right = test, Node(left), Node(right)
            leaf.heavier = leaf.left if left.total() > right.total() else leaf.right
