"""What a job leaves for its report to draw on, besides its rows."""

from dataclasses import dataclass
from typing import Any


@dataclass
class Evidence:
    summary: Any = None  # the one that answered; with windows, it may be blank
    documents: Any = None  # a text job's `Opened`
    exhibits: Any = None  # samples that only the job's own plan could take
