"""Results as plain text, with the machine that gave them."""

import os
import platform
import re
from pathlib import Path
from statistics import median

from benchmarks.records import Record
from benchmarks.targets import Target, medians
from benchmarks.trial import Result


def hardware() -> str:
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    memory_gib = os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES") / 2**30
    return (
        f"{_processor()}, {cores} cores, {memory_gib:.0f} GiB, {platform.system()}, "
        f"Python {platform.python_version()}; load before the run {os.getloadavg()[0]:.1f}"
    )


def table(runs: list[Result]) -> str:
    """Medians, and the range of the first column, which shows how far to trust them."""
    rows = runs[0].rows
    columns = list(next(iter(rows.values())))
    lines = [["", *columns, f"range of {columns[0]}"]]
    for name in rows:
        samples = [[run.rows[name][column] for run in runs] for column in columns]
        spread = f"{_number(min(samples[0]))} to {_number(max(samples[0]))}"
        lines.append([name, *(_number(median(sample)) for sample in samples), spread])
    if len(runs) == 1:
        return _aligned([line[:-1] for line in lines])
    return _aligned(lines)


def verdicts(records: dict[str, Record]) -> str:
    """Every target with its median figure. Empty if no scenario has one."""
    lines = [
        [
            f"{name}: {target.name}" + (f" (at scale {record.scale:g})" * (record.scale != 1)),
            f"{_figure(target.figure)}{target.unit}",
            _verdict(target, target.required),
            _verdict(target, target.aim),
        ]
        for name, record in records.items()
        for target in medians([run.targets for run in record.runs])
    ]
    return _aligned([["Target", "figure", "required", "aim"], *lines]) if lines else ""


def _verdict(target: Target, limit: float | None) -> str:
    if limit is None:
        return ""
    bound = f"{'<=' if target.less_is_better else '>='} {limit:,g}{target.unit}"
    return f"{bound} {'   met' if target.meets(limit) else 'MISSED'}"


def _figure(value: float) -> str:
    return f"{value:,.0f}" if value >= 1000 else f"{value:.2f}"


def _aligned(lines: list[list[str]]) -> str:
    first, *others = (max(map(len, column)) for column in zip(*lines, strict=True))
    return "\n".join(
        "  ".join([name.ljust(first), *map(str.rjust, cells, others)]).rstrip()
        for name, *cells in lines
    )


def _number(value: float) -> str:
    return f"{value:,.0f}" if value >= 100 else f"{value:.3g}"


def _processor() -> str:
    facts = Path("/proc/cpuinfo")
    model = re.search(r"model name\s*: (.*)", facts.read_text() if facts.exists() else "")
    return model[1] if model else platform.machine()
