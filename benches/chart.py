"""Draws the README's chart of tasks lost, from the overload benchmark's tables.

    cargo bench --bench overload | python3 benches/chart.py > docs/lost.svg
"""

import sys
from html import escape

# Mid-tones, which show on a light page and on a dark one.
INK, OURS, PEERS = "#747e8a", "#2f81f7", "#d9730d"
NAMES_WIDTH, PANEL_WIDTH, LABEL_WIDTH, TOP, ROW = 240, 150, 56, 84, 22

# Two lines of heading, a colour, and the table and column that hold the figures.
PANELS = [
    ("wait_out", "not told the limit", OURS, "wait_out", "lost"),
    ("backon", "5 retries", PEERS, "Peers", "backon, 5 retries: lost"),
    ("backon", "10 retries", PEERS, "Peers", "backon, 10 retries: lost"),
    ("governor", "told the true rate", PEERS, "Peers", "governor: lost"),
]


def read_columns(lines):
    """Maps a table's title and a column's heading to that column's cell for each server."""
    columns, title, headings = {}, None, None
    for line in lines:
        cells = [cell.strip() for cell in line.split("|")[1:-1]]
        if line.startswith("## "):
            title, headings = line[3:].strip(), None
        elif cells and headings is None:
            headings = cells
        elif cells and cells[0] != "---":
            for heading, cell in zip(headings, cells):
                columns.setdefault((title, heading), {})[cells[0]] = cell
    return columns


def percent(cell):
    return float(cell.rstrip("%") or 0)


def text(x, y, words, style=""):
    return f'<text x="{x:.0f}" y="{y}"{style and " " + style}>{escape(words)}</text>'


def draw(columns):
    figures = [columns[table, column] for *_, table, column in PANELS]
    servers = list(figures[0])
    most = max(percent(cell) for cells in figures for cell in cells.values()) or 1
    width, height = NAMES_WIDTH + PANEL_WIDTH * len(PANELS), TOP + ROW * len(servers) + 4
    title = "Share of tasks lost to a busy server (less is better)"

    yield (
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{height}" '
        f'viewBox="0 0 {width} {height}" font-family="sans-serif" font-size="13" fill="{INK}">'
    )
    yield f"<title>{title}</title>"
    yield text(6, 22, title, 'font-size="16" font-weight="bold"')
    for row, server in enumerate(servers):
        if row % 2 == 0:
            yield f'<rect y="{TOP + ROW * row}" width="{width}" height="{ROW}" opacity=".1"/>'
        yield text(6, TOP + ROW * row + 16, server)

    for panel, ((name, detail, colour, *_), cells) in enumerate(zip(PANELS, figures)):
        left = NAMES_WIDTH + PANEL_WIDTH * panel
        yield text(left, TOP - 27, name, f'fill="{colour}" font-size="15" font-weight="bold"')
        yield text(left, TOP - 9, detail)
        yield f'<path d="M{left} {TOP}v{ROW * len(servers)}" stroke="{INK}" opacity=".5"/>'
        for row, server in enumerate(servers):
            cell, top = cells[server], TOP + ROW * row
            length = percent(cell) / most * (PANEL_WIDTH - LABEL_WIDTH - 6)
            if length:
                yield f'<path d="M{left} {top + 4}h{length:.1f}v14H{left}z" fill="{colour}"/>'
            yield text(left + length + 5, top + 16, cell or "n/a", "" if cell else 'opacity=".6"')
    yield "</svg>"


columns = read_columns(sys.stdin)
if missing := [column for *_, table, column in PANELS if (table, column) not in columns]:
    sys.exit(f"the input has no column for: {'; '.join(missing)}")
print("\n".join(draw(columns)))
