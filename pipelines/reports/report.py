"""A run's report: claimed before any work, drawn from the answer, and written with the output."""

import logging
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import Any

from motherlode.pipelines.job import Answer, counted
from motherlode.pipelines.reports.blocks import Picture
from motherlode.pipelines.reports.call import command_line
from motherlode.pipelines.reports.gallery import Painter, picture_of
from motherlode.pipelines.reports.latest import LatestRows
from motherlode.pipelines.reports.page import page
from motherlode.pipelines.reports.pictures.table import first_rows
from motherlode.pipelines.reports.result import Result
from motherlode.pipelines.runs.run import Run
from motherlode.sketches.errors import InputError
from motherlode.sketches.redaction import redacted

_MOST_NOTES, _LONGEST_NOTE = 10, 500


class Report:
    def __init__(self, run: Run, job: str, sides: Sequence[Any]) -> None:
        options = run.options
        if run.is_live and options.engine != "local":
            raise InputError(
                f"a live job on {options.engine} has no end at which this machine holds its answer, "
                "so it takes no --report; that needs --engine local"
            )
        self._run, self._job, self._path = run, job, str(options.report)
        run.outputs.claim(self._path)
        self._command = command_line(job, sides, options)
        self.latest = LatestRows()
        self._picture = Picture("", ())
        self._remarks: list[str] = []

    def draw(self, answer: Answer) -> None:
        """It may read the input again, so it comes before anything is written."""
        if self.latest.seen:
            answer = replace(answer, rows=self.latest.rows())
        if not self.latest.is_whole:
            self._remarks.append(
                f"this page shows the last {len(answer.rows):,} of the {self.latest.seen:,} rows written"
            )
        result = Result(self._run, answer)
        finding, sections = self._unless_it_fails(partial(picture_of, self._job), result)
        table = self._unless_it_fails(first_rows, result).sections
        self._picture = Picture(finding, [*sections, *table])

    def write(self, answer: Answer) -> None:
        records = counted(answer.records, "matching " * bool(self._run.options.where) + answer.unit)
        closing = redacted(f"{records}: {answer.finding}.")
        notes = [redacted(note)[:_LONGEST_NOTE] for note in (*self._remarks, *answer.notes)]
        picture = self._picture
        if not picture.finding:
            picture, closing = picture._replace(finding=closing), ""
        content = page(self._job, picture, closing, notes[:_MOST_NOTES], self._command)
        self._run.outputs.write_on_commit(self._path, content)

    def _unless_it_fails(self, painter: Painter, result: Result) -> Picture:
        """Hours of work must not be lost for the sake of a picture."""
        try:
            return painter(result)
        except Exception as error:
            logging.getLogger(__name__).debug("no picture", exc_info=True)
            self._run.note(f"the report has no picture ({type(error).__name__}: {error})")
            return Picture("", ())
