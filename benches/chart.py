"""Draws the README's chart from the batch benchmark's table. Needs matplotlib.

    cargo bench --bench batch | python3 benches/chart.py > docs/speed.svg
"""

import sys

import matplotlib
from matplotlib.figure import Figure

LIMIT = "256"
KINDS = [
    "ready at once",
    "wake themselves once",
    "woken from outside",
    "woken, one in five retried",
]
# A label, a colour, and the table's columns of which the fastest is drawn.
SERIES = [
    ("futures-settle", "#0b6bcb", [2]),
    ("futures-buffered", "#e0a030", [5, 6]),
    ("futures", "#9aa3ad", [3, 4]),
]

rows = [[cell.strip() for cell in line.split("|")[1:-1]] for line in sys.stdin]
by_kind = {row[0]: row for row in rows if row[1:2] == [LIMIT]}
if missing := [kind for kind in KINDS if kind not in by_kind]:
    sys.exit(f"the input has no row at limit {LIMIT} for: {'; '.join(missing)}")

matplotlib.rcParams.update({"svg.fonttype": "none", "svg.hashsalt": "futures-settle"})
figure = Figure(figsize=(8, 3.4), layout="constrained")
figure.get_layout_engine().set(w_pad=0.2)
axes = figure.subplots()
for place, (label, colour, columns) in enumerate(SERIES):
    times = [min(float(by_kind[kind][column]) for column in columns) for kind in KINDS]
    heights = [group + (place - 1) * 0.27 for group in range(len(KINDS))]
    bars = axes.barh(heights, times, 0.25, label=label, color=colour)
    axes.bar_label(bars, fmt="%.0f", padding=3)
axes.set_yticks(range(len(KINDS)), KINDS)
axes.invert_yaxis()
axes.margins(x=0.1)
axes.set_xlabel(f"nanoseconds a task at limit {LIMIT} (less is better)")
axes.spines[["top", "right"]].set_visible(False)
figure.legend(loc="outside upper center", ncols=len(SERIES), frameon=False)
figure.savefig(sys.stdout, format="svg", metadata={"Date": None, "Creator": None})
