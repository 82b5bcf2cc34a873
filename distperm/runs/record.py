"""The contents of run.json that every run has."""

import time
from datetime import UTC, datetime
from typing import Any

from distperm.options.running import Running
from distperm.runs.identity import describe_options
from distperm.runs.outcome import Outcome
from distperm.runtime.plan import Plan
from distperm.store import provenance
from distperm.store.arrays import FORMAT
from distperm.version import VERSION


def describe_run(options: Running, plan: Plan, outcome: Outcome, started: float) -> dict[str, Any]:
    timings = {**plan.timings, "Total": time.perf_counter() - started}
    return {
        "format": FORMAT,
        "command": options.command,
        "finished": datetime.now(UTC).isoformat(timespec="seconds"),
        **outcome.facts,
        "options": describe_options(options) | outcome.facts.get("options", {}),
        "notes": plan.narrator.notes,
        "warnings": plan.narrator.warnings,
        "versions": {"distperm": VERSION, "algorithm": provenance.ALGORITHM, **provenance.versions()},
        "execution": {
            "cluster": plan.executor.cluster.kind,
            "chunk_genes": plan.sizes.chunk_genes or None,
            "tasks": dict(plan.tasks),
        },
        "timings": {label: round(seconds, 3) for label, seconds in timings.items()},
        "tables": list(outcome.tables),
        "arrays": [*outcome.outputs, *outcome.arrays],
        "texts": list(outcome.texts),
    }
