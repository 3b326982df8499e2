"""Draw the ratios of a run as SVG.

python chart.py RESULTS.json > CHART.svg
"""

import json
import math
import sys
from pathlib import Path
from typing import Any

WIDTH, LEFT, RIGHT, TOP, ROW, BAR = 720, 130, 20, 70, 28, 11
SERIES = {
    "written": ("#0b6bb5", "Written, against every peer"),
    "adopted": ("#e08a1e", "Adopted, against the peers on the same files"),
    "on-delta": ("#0b6bb5", "Delta, against its readers"),
    "on-iceberg": ("#e08a1e", "Iceberg, against its readers"),
}


def draw(results: dict[str, Any]) -> str:
    """Bars start at 1 on a log scale, so that a loss points left as far as an equal win right."""
    rows = {
        name: {ours: found["ratio"] for ours, found in outcome["ratios"].items()}
        for name, outcome in results["queries"]["outcomes"].items()
    }
    rows["geometric mean"] = means = results["queries"]["geometric_means"]
    logs = [0.0, *(math.log10(ratio) for row in rows.values() for ratio in row.values())]
    # The margins hold the figures at the bars' ends.
    margin = 0.1 * max(1, max(logs) - min(logs))
    low, high = min(logs) - margin, max(logs) + margin
    bottom = TOP + ROW * len(rows)

    def x(ratio: float) -> float:
        return LEFT + (math.log10(ratio) - low) / (high - low) * (WIDTH - LEFT - RIGHT)

    title = (
        f"{results['suite']}, {results['rows']:,} rows: the fastest correct peer's time over ours"
    )
    parts = [_box(0, 0, WIDTH, bottom + 28, "#fff"), _text(12, 22, title, "start", bold=True)]
    for number, ours in enumerate(means):
        left, (colour, label) = LEFT + 220 * number, SERIES[ours]
        parts += [_box(left, 40, BAR, BAR, colour), _text(left + 16, 50, label, "start")]
    for tick in (step * 10.0**power for power in range(-4, 5) for step in (1, 3)):
        if low <= math.log10(tick) <= high:
            parts.append(
                _box(x(tick), TOP - 4, 1, bottom - TOP + 4, "#444" if tick == 1 else "#e4e4e4")
            )
            parts.append(_text(x(tick), bottom + 16, f"{tick:g}×", "middle"))
    for number, (name, ratios) in enumerate(rows.items()):
        top = TOP + ROW * number
        parts.append(_text(LEFT - 8, top + BAR + 4, name, "end", bold=ratios is means))
        for ours, ratio in ratios.items():
            y = top + BAR * list(SERIES).index(ours)
            start, end = sorted((x(1), x(ratio)))
            parts.append(_box(start, y, end - start, BAR - 1, SERIES[ours][0]))
            at, anchor = (end + 4, "start") if ratio >= 1 else (start - 4, "end")
            label = f"{ratio:.{2 if ratio < 1 else 1}f}"
            parts.append(_text(at, y + BAR - 2, label, anchor, size=10))
    size = f'width="{WIDTH}" height="{bottom + 28}" viewBox="0 0 {WIDTH} {bottom + 28}"'
    style = 'font-family="Helvetica, Arial, DejaVu Sans, sans-serif" fill="#222"'
    return "\n".join(
        [f'<svg xmlns="http://www.w3.org/2000/svg" {size} {style}>', *parts, "</svg>\n"]
    )


def _box(x: float, y: float, width: float, height: float, colour: str) -> str:
    return f'<rect x="{x:.1f}" y="{y}" width="{width:.1f}" height="{height}" fill="{colour}"/>'


def _text(x: float, y: float, text: str, anchor: str, size: int = 12, bold: bool = False) -> str:
    style = f'text-anchor="{anchor}" font-size="{size}"' + (' font-weight="bold"' if bold else "")
    return f'<text x="{x:.1f}" y="{y}" {style}>{text}</text>'


def has_ratios(results: dict[str, Any]) -> bool:
    return bool(results.get("queries", {}).get("geometric_means"))


def main(path: str) -> None:
    results = json.loads(Path(path).read_text())
    if not has_ratios(results):
        sys.exit(f"error: `{path}` has no ratios: they need a run of Skipstone beside a peer")
    print(draw(results), end="")


if __name__ == "__main__":
    main(*sys.argv[1:])
