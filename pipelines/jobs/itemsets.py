"""`motherlode itemsets` and `motherlode rules`."""

from __future__ import annotations

from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING, Any

from motherlode.pipelines.job import Answer, job
from motherlode.pipelines.options.base import (
    Names,
    byte_size,
    columns_option,
    count,
    empty_is_null,
    option,
    share,
)
from motherlode.pipelines.options.streams import TimedOptions
from motherlode.sketches.errors import InputError

if TYPE_CHECKING:
    from motherlode.pipelines.runs.run import Run


@dataclass(kw_only=True)
class BasketOptions(TimedOptions):
    item: Names = columns_option(
        "a column of lists, or columns whose cells are items, as column=value "
        "(default: a basket a line, or the only list, or every column)",
        "A,B,C",
    )
    separator: str | None = option(None, "between the items of a cell that holds several", "TEXT")
    basket: Names = columns_option("join the rows that share these columns into one basket")
    support: float = option(0.01, "the least share of the baskets", "SHARE", share)
    min_count: int | None = option(
        None, "the least count besides, for small keys and windows", "N", count
    )
    exact: bool = option(False, "exact counts, by a second pass where one is needed")
    max_size: int | None = option(None, "the most items in an itemset", "N", count)
    method: str | None = option(
        None,
        "the algorithm (default: carma; lossy with --error; estdec with --half-life)",
        choices=("carma", "lossy", "estdec"),
    )
    error: float | None = option(
        None,
        "the most a count may be off, as a share of the baskets (lossy: a tenth of the support)",
        "SHARE",
        share,
    )
    null: Names = empty_is_null()


@dataclass(kw_only=True)
class ItemsetOptions(BasketOptions):
    closed: bool = option(False, "only itemsets that no larger one equals in count")
    maximal: bool = option(False, "only itemsets that no larger frequent one holds")


@dataclass(kw_only=True)
class RuleOptions(BasketOptions):
    confidence: float = option(
        0.5, "the least share of the antecedent's baskets with the consequent", "SHARE", share
    )
    max_consequent: int = option(1, "the most items in a consequent", "N", count)


@job(ItemsetOptions)
def itemsets(options: ItemsetOptions, run: Run) -> Answer:
    """The sets of items that a share of the baskets hold, with bounds.

    Each true count lies from `lower` to `upper`, and no itemset that reaches the support is missed.

    examples:
      motherlode itemsets baskets.dat --support 0.001 --exact
      motherlode itemsets conn.log.gz --item proto,id.resp_p,conn_state --support 5% --closed
    """
    from motherlode.sketches import FrequentItemsets

    if options.closed and options.maximal:
        raise InputError("give --closed or --maximal, not both; every maximal itemset is closed")
    only = "closed" if options.closed else "maximal" if options.maximal else None
    return _mine(options, run, FrequentItemsets, only=only)


@job(RuleOptions)
def rules(options: RuleOptions, run: Run) -> Answer:
    """Rules "baskets with these items also hold that one", the highest lift first.

    Support is the share of baskets with both sides, confidence their share of those with the
    antecedent, and lift the confidence over the consequent's own share.

    example:
      motherlode rules groceries.csv --support 0.01 --confidence 0.5
    """
    from motherlode.sketches import AssociationRules

    own = {"confidence": options.confidence, "max_consequent": options.max_consequent}
    return _mine(options, run, AssociationRules, **own)


def _mine(options: BasketOptions, run: Run, kind: Any, **own: Any) -> Answer:
    from motherlode.pipelines.inputs.baskets import open_baskets
    from motherlode.pipelines.modes.folded import summarize
    from motherlode.pipelines.modes.patterns import answer_of, by_key_or_time
    from motherlode.transforms.plans import patterns

    if options.basket and (options.separator or run.is_timed):
        raise InputError(
            "--basket joins rows from all over the input, so it takes no --separator and no time"
        )
    together = list(dict.fromkeys([*options.by, *options.basket]))
    if shared := set(together) & set(options.item):
        raise InputError(f'"{min(shared)}" cannot be both an item and what groups the items')
    source, item = open_baskets(run, options.item, together, options.separator)
    can_reread = source.stored_bytes is not None and not (options.by or run.is_timed)
    is_exact = options.exact or (can_reread and bool(own.get("only")))
    summary = kind(
        options.support,
        min_count=options.min_count,
        item=item,
        separator=options.separator,
        method=options.method or ("estdec" if options.half_life else None),
        error=0.0 if is_exact and not can_reread else options.error,
        max_size=options.max_size,
        memory=byte_size(options.memory),
        seed=options.seed,
        **own,
    )
    if run.is_timed:
        return by_key_or_time(run, source, summary)
    batches = run.read(source, [*together, *item])
    if options.basket:
        batches = patterns.baskets_of_rows(batches, options.by, options.basket, item)
    if options.by:
        return by_key_or_time(run, source, summary, batches=batches)
    if can_reread and not options.save:
        (found,) = patterns.frequent_itemsets(batches, summary, is_exact).collect()
    elif can_reread and is_exact:
        refine = partial(patterns.counted_exactly, batches, summary)
        found = summarize(run, source.hints, batches, summary, options.save, refine)
    else:
        found = summarize(run, source.hints, batches, summary, options.save)
    return answer_of(found, "--exact")
