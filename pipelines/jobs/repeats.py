"""`motherlode repeats`."""

from __future__ import annotations

from dataclasses import dataclass
from functools import partial
from itertools import takewhile
from typing import TYPE_CHECKING, Any

from motherlode.pipelines.job import Answer, counted, job
from motherlode.pipelines.options.base import count, option, whole_number
from motherlode.pipelines.options.texts import AgainstOptions

if TYPE_CHECKING:
    import pyarrow as pa

    from motherlode.pipelines.runs.run import Run

_FOLDED, _SHOWN = 2000, 100  # the terminal's table looks at so many rows, and has so many


@dataclass(kw_only=True)
class RepeatsOptions(AgainstOptions):
    min_length: int = option(50, "the shortest passage", "N", count)
    min_count: int = option(2, "the fewest occurrences", "N", count)
    top: int = option(100, "how many to list; 0 for all", "K", whole_number)


@job(RepeatsOptions)
def repeats(options: RepeatsOptions, run: Run) -> Answer:
    """Passages that occur more than once, with their counts and first places.

    Each is maximal: extended on either side, it would lose an occurrence. Its score is the text
    that its copies take up, (count - 1) x length.

    examples:
      motherlode repeats articles.jsonl.gz --id id --min-length 200
      motherlode repeats train/ --against test.jsonl --unit word --min-length 13
    """
    from motherlode.pipelines.inputs.documents import open_documents
    from motherlode.transforms.plans.text.repeats import Repeats

    analysis = Repeats(options.min_length, options.min_count, options.top)
    opened = open_documents(run, options)
    rows, documents = analysis.collect(opened.documents, opened.texts)
    finding = f"{counted(len(rows), 'repeat')} of {options.length(options.min_length)} or more"
    if rows and len(rows) == options.top:
        finding = f"the top {finding} (--top 0 gives all)"
    return Answer(
        rows,
        documents,
        opened.found(finding),
        for_people=partial(_folded, both_strands=options.both_strands),
    )


def _folded(rows: pa.Table, both_strands: bool) -> pa.Table:
    import pyarrow as pa

    from motherlode.pipelines.writers import passages
    from motherlode.sketches.text.corpus import COMPLEMENT

    listed = rows.slice(0, _FOLDED).to_pylist()
    texts = [row["text"] for row in listed]
    if both_strands:  # each repeat has a twin on the other strand
        texts = [f"{text} {text[::-1].translate(COMPLEMENT)}" for text in texts]
    shown = passages.variants(texts, _SHOWN)
    columns = {
        name: [listed[n][name] for n in shown] for name in ("score", "length", "count", "documents")
    }
    columns["variants"] = list(shown.values())
    for name, places in (("where", "places"), ("against", "against_places")):
        if places in rows.column_names:
            columns[name] = _where([listed[n][places][:2] for n in shown])
    return pa.table({**columns, "text": [passages.shortened(listed[n]["text"]) for n in shown]})


def _where(places: list[list[dict[str, Any]]]) -> list[str]:
    """As id:offset, without the folders that all the ids share."""
    folders = [str(place["id"]).split("/")[:-1] for some in places for place in some]
    shared = takewhile(lambda names: len(set(names)) == 1, zip(*folders, strict=False))
    start = sum(len(names[0]) + 1 for names in shared)
    return [
        " ".join(f"{str(at['id'])[start:]}:{at['offset']}{at.get('strand', '')}" for at in some)
        for some in places
    ]
