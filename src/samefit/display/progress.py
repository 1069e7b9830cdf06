"""A progress bar that appears only when the work turns out to be long."""

import sys
from collections.abc import Iterator
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from tqdm import tqdm


def progress_bar(
    task: str, total: float | None = None, unit: str = "it", wanted: bool = True
) -> "tqdm":
    """A tqdm bar, for a terminal or a notebook. It stays silent when stderr is a file or a pipe."""
    from tqdm import tqdm

    # A program without a console, as under pythonw, has no stderr.
    watched = sys.stderr is not None and ("ipykernel" in sys.modules or sys.stderr.isatty())
    return tqdm(
        desc=task, total=total, unit=unit, delay=1, leave=False, disable=not (wanted and watched)
    )


def with_progress(steps: range, task: str) -> Iterator[int]:
    if len(steps) < 100:  # over before a bar could appear
        yield from steps
        return
    with progress_bar(task, total=len(steps)) as bar:
        for step in steps:
            yield step
            bar.update()
