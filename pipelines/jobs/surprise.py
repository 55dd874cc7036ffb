"""`motherlode surprise`."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING

from motherlode.pipelines.job import Answer, counted, job
from motherlode.pipelines.options.base import number, option, whole_number
from motherlode.pipelines.options.texts import UnusualOptions

if TYPE_CHECKING:
    from motherlode.pipelines.runs.run import Run


@dataclass(kw_only=True)
class SurpriseOptions(UnusualOptions):
    min_z: float = option(10, "the lowest z-score", "Z", number)
    order: int = option(0, "of the Markov model; 0 takes letters as independent", "K", whole_number)
    rare: bool = option(False, "list what occurs too seldom instead: z of -Z or less")


@job(SurpriseOptions)
def surprise(options: SurpriseOptions, run: Run) -> Answer:
    """Substrings that occur far more often than a model of the text expects, by z-score.

    examples:
      motherlode surprise genome.fasta.gz --both-strands --order 2 --max-length 8 --top 20
      motherlode surprise articles.jsonl.gz --unit word --max-length 2 --min-count 50
    """
    from motherlode.pipelines.inputs.documents import open_documents
    from motherlode.transforms.plans.text.unusual import Surprise

    analysis = Surprise(options.min_z, options.order, options.rare, **options.limits())
    opened = open_documents(run, options)
    rows, documents = analysis.collect(opened.documents, opened.texts)
    bound = f"{-options.min_z:g} or less" if options.rare else f"{options.min_z:g} or more"
    finding = f"{counted(len(rows), 'string')} with a z of {bound}"
    return Answer(rows, documents, opened.found(options.listed(len(rows), finding, "--min-z")))
