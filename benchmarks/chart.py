"""A bar chart of percentages, as an SVG file for the docs."""

from collections.abc import Mapping
from pathlib import Path

BAR, HEIGHT, LEFT, TOP = 11, 200, 50, 32


def write_chart(path: Path, title: str, values: Mapping[str, float], limits: tuple[float, float], step: float) -> None:
    """One bar from zero for each value, the least first, with a grid line every `step`."""
    low, high = limits
    pitch = max(BAR, 700 // max(len(values), 1))
    right = LEFT + pitch * len(values)

    def y(value: float) -> float:
        return round(TOP + HEIGHT * (high - min(max(value, low), high)) / (high - low), 1)

    parts = [
        '<rect width="100%" height="100%" fill="white"/>',
        f'<text x="{LEFT}" y="18" font-size="14">{title}</text>',
    ]
    for value in (low + line * step for line in range(round((high - low) / step) + 1)):
        parts.append(f'<path d="M{LEFT} {y(value)}H{right}" stroke="#dde1e8"/>')
        parts.append(f'<text x="{LEFT - 6}" y="{y(value) + 4}" text-anchor="end">{round(100 * value)}%</text>')
    for number, (name, value) in enumerate(sorted(values.items(), key=lambda item: item[1])):
        x = LEFT + pitch * (number + 0.5)
        parts.append(f'<path d="M{x} {y(0)}V{y(value)}" stroke="#2563c9" stroke-width="{0.75 * pitch}"/>')
        parts.append(f'<text transform="translate({x + 3} {y(low) + 6}) rotate(-90)" text-anchor="end">{name}</text>')
    size = f'width="{right + 10}" height="{TOP + HEIGHT + 16 + 6 * max(map(len, values), default=0)}"'
    header = f'<svg xmlns="http://www.w3.org/2000/svg" {size} font-family="sans-serif" font-size="10" fill="#1c2330">'
    path.write_text("\n".join([header, *parts, "</svg>\n"]))
