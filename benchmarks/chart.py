"""The chart of the benchmarks page, as SVG."""

from collections.abc import Iterable, Sequence

BLUE = "#2f6fde"
LEFT, TOP, WIDTH = 84, 52, 500
MOST_NOISE = 0.12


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
    parts.append(line(((n, r) for n, r in curve if n <= MOST_NOISE and r >= 0.5), BLUE, 2))
    x, y = place(*chosen)
    parts.append(f'<circle cx="{x}" cy="{y}" r="4" fill="{BLUE}"/>')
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
