"""Whole jobs. Each takes paths or a table in memory, and returns a `pyarrow.Table`."""

from motherlode.pipelines.jobs.frequent import frequent

JOBS = [frequent]

__all__ = ["JOBS", "frequent"]
