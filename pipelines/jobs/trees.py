"""`motherlode trees`."""

from __future__ import annotations

from typing import TYPE_CHECKING

from motherlode.pipelines.job import Answer, job
from motherlode.pipelines.options.trees import TreeOptions

if TYPE_CHECKING:
    from motherlode.pipelines.runs.run import Run


@job(TreeOptions)
def trees(options: TreeOptions, run: Run) -> Answer:
    """The tree patterns that recur in XML or JSON, with bounds.

    A pattern like (movie(title)(year)) counts once for each node that its root maps to. In XML and
    JSON files, --window and --half-life count nodes; in JSON Lines and tables, records or time.

    examples:
      motherlode trees mondial.xml.gz --support 0.01 --max-size 5
      motherlode trees events.jsonl --min-count 100 --max-size 3 --values
      motherlode trees feed.xml --half-life 100000 --follow
    """
    from motherlode.pipelines.modes.trees import of_files, of_records

    files = run.input_files
    if options.are_whole([file.name for file in files]):
        return of_files(options, run, [file for file in files if file.suffix != ".dtd"])
    return of_records(options, run)
