"""Progress bars that suit a notebook, a terminal or a log file, and leave nothing behind."""

import os
import sys
import textwrap
from typing import Any, TextIO

# Set by the notebook runner, which forwards a kernel's stderr: "terminal" or "log".
STYLE_VARIABLE = "CAPELAB_PROGRESS"


def bar(label: str, total: int | None, unit: str, done: int = 0) -> Any:
    """A tqdm bar on stderr, or a widget in JupyterLab. In a log file it writes a line at most every 30 seconds."""
    import tqdm
    import tqdm.auto

    style = os.environ.get(STYLE_VARIABLE)
    options: dict[str, Any] = {"desc": label, "total": total, "unit": unit, "initial": done, "leave": False}
    options["disable"] = os.environ.get("LOCAL_RANK", "0") != "0"  # of several processes, only the first shows one
    if style is None and "IPython" in sys.modules and sys.modules["IPython"].get_ipython():
        return tqdm.auto.tqdm(**options)
    if style == "terminal" or (style is None and sys.stderr.isatty()):
        return tqdm.tqdm(**options, ncols=100)

    class Lines(tqdm.tqdm):
        def display(self, msg: str | None = None, pos: int | None = None) -> None:
            if msg is None:  # otherwise tqdm is erasing the bar, which a log cannot do
                print(self, file=sys.stderr, flush=True)

    line = "  {desc}: {n_fmt} of {total_fmt} {unit} [{elapsed}, {remaining} left]"
    return Lines(**options, bar_format=line, mininterval=30, maxinterval=60, delay=5, miniters=1)


def print_wrapped(text: str, start: str = "", file: TextIO | None = None) -> None:
    """Print each line after `start`, folded to fit a terminal. A path is never broken."""
    for line in text.splitlines():
        wrapped = textwrap.wrap(line, 100 - len(start), break_long_words=False, break_on_hyphens=False)
        print(start + f"\n{' ' * len(start)}".join(wrapped), file=file, flush=True)
