"""Hive-style folders: which count among the columns, and which files `--where` rules out."""

import functools
from collections.abc import Sequence

import pyarrow as pa

from motherlode.pipelines.readers.files import File
from motherlode.pipelines.readers.names import partition_of
from motherlode.pipelines.readers.source import Source
from motherlode.pipelines.readers.where import Condition


def folders_below(source: Source, paths: Sequence[str]) -> list[str]:
    """For a job that takes every column. As in Spark, the folders that the user named are none."""
    if not (names := source.first.folder_columns):
        return []
    named = {name for path in paths for name in partition_of(path)}
    return [name for name in names if name not in named]


def matching_files(source: Source, conditions: Sequence[Condition]) -> list[File]:
    """If all are ruled out, one stays for the columns. Its rows are dropped like any others."""
    tests = [(own, each) for each in conditions if (own := source.first.folder_column(each.column))]

    @functools.cache
    def is_ruled_out(condition: Condition, value: str | None) -> bool:
        matches, unreadable = condition.test(pa.array([value], pa.string()))
        return not (matches[0] or (unreadable is not None and unreadable[0]))

    def may_match(file: File) -> bool:
        values = file.partition
        return not any(name in values and is_ruled_out(each, values[name]) for name, each in tests)

    return list(filter(may_match, source.files)) or [source.first.file] if tests else source.files
