"""Whether a run reproduced the recorded study: its headline figures against the recorded ones."""

import pandas as pd

from capelab.report.evidence.comparisons import at_full_step, compare
from capelab.report.names import METRIC_NAMES, system_label
from capelab.report.record import Record

_METRICS = ["entity_precision", "rouge1", "bigrams_copied"]


def headline_figures(record: Record) -> pd.DataFrame:
    """The headline variant's paired changes at its full step, on the test split."""
    rows = record.systems("test", [record.about.headline])
    table = compare(record.with_bases(at_full_step(rows)), _METRICS)
    return table.loc[table["system"] != "base", ["system", "alpha", "metric", "change", "change_low", "change_high"]]


def agreement(ours: pd.DataFrame, recorded: pd.DataFrame) -> str:
    """Lines for the terminal. Training amplifies rounding, so the tolerance is the recorded 95% interval."""
    both = ours[["metric", "change"]].merge(recorded, on="metric", suffixes=("_ours", ""))
    inside = both["change_ours"].between(both["change_low"], both["change_high"])
    title = f"{system_label(ours['system'].iloc[0])} at alpha {ours['alpha'].iloc[0]:g}, in points"
    lines = [f"{title:<38}This run  Recorded  Tolerance"]
    for row in both.itertuples():
        tolerance = f"{row.change_low:+.1f} to {row.change_high:+.1f}"
        lines.append(f"  {METRIC_NAMES[row.metric]:<36}{row.change_ours:>+8.1f}{row.change:>+10.1f}  {tolerance}")
    if inside.all():
        lines.append("Reproduced: every headline figure lies within the recorded 95% interval.")
    else:
        outside = ", ".join(METRIC_NAMES[metric] for metric in both.loc[~inside, "metric"])
        lines.append(f"Not reproduced. Outside the recorded 95% interval: {outside}.")
    return "\n".join(lines)
