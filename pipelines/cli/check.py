"""`motherlode run --check`: all that a job does before it reads records, and the plan."""

import itertools
import json
from contextlib import suppress
from functools import cached_property
from typing import Any

from motherlode.pipelines.job import Job, counted
from motherlode.pipelines.options.base import WRITTEN, Options
from motherlode.pipelines.runs.record import described
from motherlode.pipelines.runs.run import Run
from motherlode.pipelines.runs.screen import Console
from motherlode.pipelines.writers.printable import printable
from motherlode.transforms.dataflow import NotRun
from motherlode.transforms.engines import check_engine
from motherlode.transforms.idle import IdleEngine


class _Check(Run):
    only_checks = True

    @cached_property
    def engine(self) -> IdleEngine:
        return IdleEngine(self.threads, self.memory)


def checked_plan(job: Job, sides: list[Any], options: Options) -> dict[str, Any]:
    """A stream is not opened, since that would wait for its records or take them."""
    check_engine(options.engine, options.engine_arguments)
    plan = described(job.name, sides, options)
    job.check_sides(sides)
    with _Check(
        sides[0], options, None, sides[1:], job.name, Console(bool(options.output), False)
    ) as run:
        if run.is_live or any(file.size is None for file in run.files):
            _check_other_paths(run)
            return plan | {"steps": ["follow the input"]}
        with suppress(NotRun):
            job.answer(run)
        steps = [step for step, _ in itertools.groupby(run.engine.operations)]
        sizes = [file.size or 0 for file in run.files]
        return plan | {"files": len(sizes), "bytes": sum(sizes), "steps": steps or ["read"]}


def _check_other_paths(run: Run) -> None:
    """Those that the job's body would see to, after it had opened the stream."""
    for name in "model", "kafka_config":
        if path := getattr(run.options, name, None):
            run.find(path)
    if save := getattr(run.options, "save", None):
        run.outputs.claim(save)


def as_text(plan: dict[str, Any]) -> str:
    options = dict(plan["options"])
    written = [f"{options.pop(name)} ({name})" for name in WRITTEN if name in options]
    engine = [options.pop("engine", "local"), *options.pop("engine_arguments", [])]
    found = (
        f": {counted(plan['files'], 'file')}, {plan['bytes']:,} bytes" if "files" in plan else ""
    )
    lines = {
        "job": plan["job"],
        "reads": ", ".join(plan["inputs"]) + found,
        "options": ", ".join(
            f"{k} = {json.dumps(v, ensure_ascii=False)}" for k, v in options.items()
        ),
        "engine": " ".join(engine),
        "steps": ", ".join(plan["steps"]),
        "writes": ", ".join(written) or "standard output",
    }
    return "".join(f"{name:<9}{printable(line)}\n" for name, line in lines.items() if line)
