"""The charts of the benchmarks page, as SVG."""

from collections.abc import Iterable, Mapping, Sequence

COLOURS = ("#c3c8cf", "#8a929c", "#2f6fde", "#12a27a")
LEFT, TOP, WIDTH, BAR, GAP = 84, 52, 500, 15, 14
MOST_NOISE = 0.12


def hit_chart(series: Mapping[str, Mapping[str, float]]) -> str:
    """`series` has each ranker's figure for each set."""
    sets = list(next(iter(series.values())))
    group = len(series) * BAR + GAP
    height = TOP + len(sets) * group
    parts = [
        '<text x="12" y="20" font-weight="bold">Hit@1: the first result is a right one</text>',
    ]
    for row, name in enumerate(sets):
        y = TOP + row * group + len(series) * BAR // 2 + 4
        parts.append(f'<text x="{LEFT - 8}" y="{y}" text-anchor="end">{name}</text>')
    for column, ((ranker, figures), colour) in enumerate(
        zip(series.items(), COLOURS, strict=False)
    ):
        x = LEFT + column * 135
        parts.append(f'<rect x="{x}" y="31" width="10" height="10" fill="{colour}"/>')
        parts.append(f'<text x="{x + 14}" y="40">{ranker}</text>')
        for row, name in enumerate(sets):
            y, length = TOP + row * group + column * BAR, round(figures[name] * WIDTH)
            size = f'width="{length}" height="{BAR - 2}"'
            parts.append(f'<rect x="{LEFT}" y="{y}" {size} fill="{colour}"/>')
            parts.append(f'<text x="{LEFT + length + 5}" y="{y + 11}">{figures[name]:.2f}</text>')
    return _svg(parts, height)


def curve_chart(curve: Sequence[tuple[float, float]], chosen: tuple[float, float]) -> str:
    """Draw the hook's recall against its noise. Each point is a noise and a recall."""

    def place(noise: float, recall: float) -> tuple[int, int]:
        return round(LEFT + noise / MOST_NOISE * WIDTH), round(TOP + (1 - recall) * 500)

    def line(points: Iterable[tuple[float, float]], colour: str, width: int = 1) -> str:
        path = " ".join("{},{}".format(*place(*point)) for point in points)
        return f'<polyline points="{path}" fill="none" stroke="{colour}" stroke-width="{width}"/>'

    parts = [
        '<text x="12" y="20" font-weight="bold">The hook, as its threshold moves</text>',
        '<text x="12" y="38">names the labelled skill, on prompts of unseen publishers</text>',
        f'<text x="{LEFT + WIDTH // 2}" y="342" text-anchor="middle">'
        "offers an off-topic skill, on turns of unseen repositories</text>",
    ]
    for tenths in range(5, 11):
        x, y = place(0, tenths / 10)
        parts.append(line([(0, tenths / 10), (MOST_NOISE, tenths / 10)], "#e3e6ea"))
        parts.append(f'<text x="{x - 8}" y="{y + 4}" text-anchor="end">{tenths}0%</text>')
    for percent in range(0, 13, 2):
        x, y = place(percent / 100, 0.5)
        parts.append(f'<text x="{x}" y="{y + 18}" text-anchor="middle">{percent}%</text>')
    parts.append(line(((n, r) for n, r in curve if n <= MOST_NOISE and r >= 0.5), COLOURS[2], 2))
    x, y = place(*chosen)
    parts.append(f'<circle cx="{x}" cy="{y}" r="4" fill="{COLOURS[2]}"/>')
    parts.append(
        f'<text x="{x + 8}" y="{y + 16}">as shipped: {chosen[1]:.0%} at {chosen[0]:.1%}</text>'
    )
    return _svg(parts, 354)


def _svg(parts: Sequence[str], height: int) -> str:
    frame = f'viewBox="0 0 640 {height}" width="640" font-family="sans-serif" font-size="12"'
    opening = f'<svg xmlns="http://www.w3.org/2000/svg" {frame}>'
    return "\n".join(
        [opening, '<rect width="100%" height="100%" fill="#fff"/>', *parts, "</svg>\n"]
    )
