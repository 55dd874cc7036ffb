"""Statistics of columns, in one pass."""

import pyarrow as pa

from motherlode.sketches import Profile
from motherlode.transforms.dataflow import Flow
from motherlode.transforms.plans.summaries import merged, narrowed


def profile(batches: Flow[pa.RecordBatch], summary: Profile) -> Flow[Profile]:
    """Summaries that share no key, whose results together are the answer."""
    parts = batches.fold(summary)
    return parts.map(narrowed).gather(merged) if summary.top else parts
