"""The options of `trees`, which also say whether its inputs are whole documents."""

from __future__ import annotations

import os
from collections.abc import Sequence
from dataclasses import dataclass

from motherlode.pipelines.options.base import count, option, share
from motherlode.pipelines.options.streams import TimedOptions

FIRST_LOOK = 4  # nodes; wide records have more sub-trees than any memory holds
OF_RECORDS = ("by", "where", "time", "state", "bad_records")


@dataclass(kw_only=True)
class TreeOptions(TimedOptions):
    support: float | None = option(
        None, "the least share of the nodes (default: 0.01)", "SHARE", share
    )
    min_count: int | None = option(None, "the least count instead", "N", count)
    max_size: int | None = option(
        None,
        f"the most nodes in a pattern (default: {FIRST_LOOK}, or no limit with --support or --min-count)",
        "N",
        count,
    )
    method: str | None = option(
        None,
        "freqt is exact; streamt takes one pass; in treeminer an edge may skip levels "
        "(default: freqt; streamt for a pipe or with time)",
        choices=("freqt", "streamt", "treeminer"),
    )
    values: bool = option(False, "make nodes of text, numbers and attribute values too")
    no_attributes: bool = option(False, "make none of XML's attributes")
    item: str | None = option(None, "the column of a table that holds the documents", "COLUMN")
    error: float | None = option(
        None, "the most a count of streamt may be off, as a share of the nodes", "SHARE", share
    )

    def may_go_on(self, paths: Sequence[str]) -> bool:
        """Whole documents are followed by this job itself, and only one at a time."""
        are_many = (
            len(paths) != 1
            or any(sign in paths[0] for sign in ("://", "*"))
            or os.path.isdir(paths[0])
        )
        is_own = self.are_whole(paths) and not (self.follow and are_many)
        return super().may_go_on(paths) and not is_own

    def are_whole(self, names: Sequence[str]) -> bool:
        """Whether these inputs are documents, and not records that hold one each."""
        from motherlode.pipelines.readers.files import split_suffixes
        from motherlode.pipelines.readers.formats import BY_SUFFIX

        suffixes = {split_suffixes(name)[0] for name in names}
        if self.item or self.format or not names:
            return self.format in ("xml", "json") and not self.item and bool(names)
        is_timed = not f"{self.window or self.half_life or 0}".isdigit()
        asks_records = is_timed or any(getattr(self, name) for name in OF_RECORDS)
        return ".xml" in suffixes or not (
            asks_records or (".json" not in suffixes and suffixes & set(BY_SUFFIX))
        )
