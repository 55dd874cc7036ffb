"""`motherlode spectrum`."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING

from motherlode.pipelines.job import Answer, job
from motherlode.pipelines.options.base import count, option
from motherlode.pipelines.options.texts import TextOptions

if TYPE_CHECKING:
    from motherlode.pipelines.runs.run import Run

_SHOWN = 20


@dataclass(kw_only=True)
class SpectrumOptions(TextOptions):
    min_length: int = option(1, "the shortest substring", "N", count)


@job(SpectrumOptions)
def spectrum(options: SpectrumOptions, run: Run) -> Answer:
    """How many distinct substrings occur exactly f times, for each f. Copies make spikes.

    Natural text gives a smooth curve. `spike` is how many times higher than its neighbours a
    frequency stands: a spike at 50 means that something long occurs 50 times.

    examples:
      motherlode spectrum pages/
      motherlode spectrum posts.parquet --text body --min-length 100 --output spectrum.csv
    """
    from motherlode.pipelines.inputs.documents import open_documents
    from motherlode.transforms.plans.text.exhibits import spectrum_and_passages
    from motherlode.transforms.plans.text.spectrum import Spectrum

    analysis, opened = Spectrum(options.min_length), open_documents(run, options)
    if options.report:
        rows, documents, run.evidence.exhibits = spectrum_and_passages(analysis, *opened[:2])
    else:
        rows, documents = analysis.collect(opened.documents, opened.texts)
    finding = f"{len(rows):,} {'frequency' if len(rows) == 1 else 'frequencies'}"
    if rows and rows["spike"][0].as_py() > 1:
        finding += f", with the highest spike at {rows['frequency'][0].as_py():,}"
    return Answer(rows, documents, opened.found(finding), for_people=lambda rows: rows[:_SHOWN])
