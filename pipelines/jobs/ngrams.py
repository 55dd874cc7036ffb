"""`motherlode ngrams`."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING

from motherlode.pipelines.job import Answer, counted, job
from motherlode.pipelines.options.base import count, option, whole_number
from motherlode.pipelines.options.texts import TextOptions

if TYPE_CHECKING:
    from motherlode.pipelines.runs.run import Run


@dataclass(kw_only=True)
class NgramsOptions(TextOptions):
    n: int | str = option(3, "the length, or a range such as 2-5", "N")
    min_count: int = option(1, "the fewest occurrences", "N", count)
    top: int = option(0, "list only the K commonest", "K", whole_number)


@job(NgramsOptions)
def ngrams(options: NgramsOptions, run: Run) -> Answer:
    """Exact counts of the n-grams of characters, words or lines, and of their documents.

    examples:
      motherlode ngrams articles.jsonl.gz --unit word --n 2-5 --top 20
      motherlode ngrams genome.fasta.gz --both-strands --n 8 --output kmers.parquet
    """
    from motherlode.pipelines.inputs.documents import open_documents
    from motherlode.transforms.plans.text.ngrams import Ngrams

    analysis = Ngrams(options.n, options.min_count, options.top)
    opened = open_documents(run, options)
    rows, documents = analysis.collect(opened.documents, opened.texts)
    cut_off = "the top " if rows and len(rows) == options.top else ""
    return Answer(rows, documents, opened.found(cut_off + counted(len(rows), "n-gram")))
