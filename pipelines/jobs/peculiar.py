"""`motherlode peculiar`."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from motherlode.pipelines.job import Answer, counted, job
from motherlode.pipelines.options.base import number, option
from motherlode.pipelines.options.texts import (
    Reference,
    UnusualOptions,
    reference_option,
    reference_text_option,
)

if TYPE_CHECKING:
    from motherlode.pipelines.runs.run import Run


@dataclass(kw_only=True)
class PeculiarOptions(UnusualOptions):
    background: Any = reference_option("the ordinary text to compare with")
    background_text: str | None = reference_text_option()
    theta_target: float = option(2, "how many times likelier xy must be in the input", "T", number)
    theta_background: float | None = option(
        None,
        "the same for x and y in the background (default: 2; for words and lines, 1.2)",
        "T",
        number,
    )

    def reference(self) -> Reference:
        return Reference("--background", self.background, self.background_text)


@job(PeculiarOptions)
def peculiar(options: PeculiarOptions, run: Run) -> Answer:
    """Ordinary parts that make an unusual whole, such as "discuss about".

    The pair x, y is listed if xy is likelier in the input than in the background, though x and y
    are each likelier in the background.

    examples:
      motherlode peculiar essays.txt --background edited.txt --unit word --min-count 5
      motherlode peculiar one.fasta --background other.fasta --both-strands --theta-target 10
    """
    from motherlode.pipelines.inputs.documents import open_documents
    from motherlode.transforms.plans.text.unusual import Peculiar

    analysis = Peculiar(options.theta_target, options.theta_background, **options.limits())
    opened = open_documents(run, options)
    rows, documents = analysis.collect(opened.documents, opened.texts)
    finding = options.listed(len(rows), counted(len(rows), "peculiar pair"), "--theta-background")
    return Answer(rows, documents, opened.found(finding))
