"""Whole jobs. Each takes paths or a table in memory, and returns a `pyarrow.Table`."""

from motherlode.pipelines.jobs.frequent import frequent
from motherlode.pipelines.jobs.overlap import overlap
from motherlode.pipelines.jobs.profile import profile
from motherlode.pipelines.jobs.saved import merge, show

JOBS = [frequent, profile, overlap, merge, show]

__all__ = ["JOBS", "frequent", "merge", "overlap", "profile", "show"]
