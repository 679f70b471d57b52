"""Terminal output. Results go to standard output, and status messages to standard error."""

import json
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager

lazy from tqdm import tqdm

from ..validation import remove_control_characters


def print_result(text: str) -> None:
    """Print `text` to standard output, without control characters."""
    print(remove_control_characters(text, keep_newlines=True))


def print_json(value: object) -> None:
    """Print `value` to standard output as one line of JSON."""
    print(json.dumps(value))


def print_status(text: str) -> None:
    """Print `text` to standard error, without control characters."""
    print(remove_control_characters(text, keep_newlines=True), file=sys.stderr)


def format_count(count: int, noun: str) -> str:
    """Format `count` with a singular or plural `noun`, such as "1,200 rows"."""
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def truncate_text(text: str, max_length: int) -> str:
    """Collapse the whitespace in `text` and truncate it to `max_length` characters."""
    text = " ".join(text.split())
    return text if len(text) <= max_length else text[: max_length - 1] + "…"


@contextmanager
def show_progress(
    title: str,
    row_count: int | None = None,
    *,
    unit: str = "rows",
    show_count: bool = True,
    enabled: bool = True,
) -> Iterator[Callable[[int], object]]:
    """Display a progress bar if standard error is a terminal.

    title (str): The name of the operation.
    row_count (int | None): The total number of rows, if known.
    unit (str): What is counted, if not rows.
    show_count (bool): Whether to display the number of processed rows, or only the elapsed time.
    enabled (bool): False hides the bar on a terminal too.
    YIELDS (Callable[[int], object]): A function that adds a number of processed rows.
    """
    if not enabled or not sys.stderr.isatty():
        yield lambda row_count: None
        return
    finished = threading.Event()

    def refresh_elapsed_time() -> None:
        while not finished.wait(1):
            bar.update(0)

    with tqdm(
        desc=title,
        total=row_count,
        unit=f" {unit}",
        bar_format=None if show_count else "{desc}: {elapsed}",
        delay=1,
        miniters=0,
        leave=False,
    ) as bar:
        timer = threading.Thread(target=refresh_elapsed_time, daemon=True)
        timer.start()
        try:
            yield bar.update
        finally:
            finished.set()
            timer.join()
