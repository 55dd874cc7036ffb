"""What a PCollection's windows and triggers allow."""

import apache_beam as beam
from apache_beam.transforms.trigger import DefaultTrigger

from motherlode.sketches.errors import InputError


def has_one_pane(elements: beam.PCollection) -> bool:
    """Whether each window is fixed in advance, and has its answer once."""
    windowing = elements.windowing
    is_timely = (
        isinstance(windowing.triggerfn, DefaultTrigger) and not windowing.allowed_lateness.micros
    )
    return is_timely and not windowing.windowfn.is_merging()


def in_one_pane(elements: beam.PCollection) -> beam.PCollection:
    """A second stage would add up the panes of the first, or see only some."""
    if not has_one_pane(elements):
        raise InputError(
            "this reads each window twice, so it cannot run under sessions, triggers or allowed lateness"
        )
    return elements


def unwindowed(elements: beam.PCollection, advice: str) -> beam.PCollection:
    """In the global window, for state that spans all others."""
    if isinstance(elements.windowing.windowfn, beam.window.SlidingWindows):
        raise InputError(f"sliding windows repeat each record; {advice}")
    if elements.windowing.is_default():
        return elements
    return elements | "Unwindow" >> beam.WindowInto(beam.window.GlobalWindows(), DefaultTrigger())
