"""The file of figures: a row a measurement, each naming the run and machine that made it."""

from __future__ import annotations

import json
import os
import re
import shutil
import subprocess
from dataclasses import asdict, dataclass, field
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

Figures = dict[str, Any]
LIST_OF_NUMBERS = re.compile(r"\[\n[-+.,e\d\s]+\]")


def on_one_line(text: str) -> str:
    return json.dumps(json.loads(text))


@dataclass
class Results:
    """`rows` is keyed by "benchmark/work/program", and `runs` by when each began."""

    runs: dict[str, str] = field(default_factory=dict)
    rows: dict[str, Figures] = field(default_factory=dict)

    @classmethod
    def load(cls, path: Path) -> Results:
        return cls(**json.loads(path.read_text()))

    def save(self, path: Path) -> None:
        used = {row["run"] for row in self.rows.values()}
        kept = Results({run: self.runs[run] for run in sorted(used)}, self.rows)
        path.parent.mkdir(parents=True, exist_ok=True)
        partial = path.with_suffix(".partial")
        text = json.dumps(asdict(kept), indent=1, sort_keys=True)
        partial.write_text(LIST_OF_NUMBERS.sub(lambda found: on_one_line(found[0]), text) + "\n")
        partial.replace(path)

    def merge(self, newer: Results) -> None:
        self.runs |= newer.runs
        self.rows |= newer.rows

    def begin_run(self) -> str:
        run = datetime.now(UTC).strftime("%Y-%m-%d %H:%M:%S")
        self.runs[run] = describe_machine()
        return run


def gpu_name() -> str | None:
    if not shutil.which("nvidia-smi"):
        return None
    query = ["nvidia-smi", "--id=0", "--query-gpu=name", "--format=csv,noheader"]
    answer = subprocess.run(query, capture_output=True, text=True, check=False)
    return answer.stdout.strip() if answer.returncode == 0 else None


def describe_machine() -> str:
    model = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    cores = len(os.sched_getaffinity(0))
    memory = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") / 2**30
    processor = model[1] if model else os.uname().machine
    return f"{gpu_name() or 'no GPU'}, {cores} cores of {processor}, {memory:.0f} GiB"
