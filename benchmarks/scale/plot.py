from pathlib import Path
from typing import Any

from benchmarks.scale.corpus import KEEPS, MATCHES

SHOWN = {
    "embedsite": ("Embedsite", "#2458c5"),
    "qdrant": ("Qdrant Edge", "#8e3aa8"),
    "numpy": ("Exact NumPy", "#8b94a5"),
    "chroma": ("Chroma", "#b85c00"),
    "pgvector": ("Plain pgvector", "#1b6e3c"),
}
GROUPS = {keeps: f"Nearest ten\nof {keeps.replace('none', 'all')}" for keeps in KEEPS}
GROUPS[MATCHES] = "All 3% that\nmatch"


def draw(figures: dict[int, dict[str, Any]], path: Path) -> None:
    from matplotlib import pyplot

    pyplot.rcParams["svg.fonttype"] = "none"
    size = (4 + 3 * len(figures), 4)
    figure, [panels] = pyplot.subplots(1, len(figures), figsize=size, sharey=True, squeeze=False)
    for panel, (records, found) in zip(panels, figures.items(), strict=True):
        shown = [name for name in SHOWN if name in found]
        for place, name in enumerate(shown):
            rows = [found[name][group] for group in GROUPS if group in found[name]]
            width, (label, colour) = 0.8 / len(shown), SHOWN[name]
            places = [group - 0.4 + (place + 0.5) * width for group in range(len(rows))]
            bars = panel.bar(places, [row["ms"] for row in rows], width, color=colour, label=label)
            misses = [f"{row['recall']:.2f}" if row["recall"] < 0.99 else "" for row in rows]
            panel.bar_label(bars, misses, rotation=90, padding=2, fontsize=8, color="#a8231a")
        panel.set(title=f"{records:,} vectors", yscale="log")
        panel.set_xticks(range(len(GROUPS)), GROUPS.values())
        panel.spines[["top", "right"]].set_visible(False)
    panels[0].set_ylabel("Median ms (red: recall, if under 0.99)")
    figure.legend(
        *panels[0].get_legend_handles_labels(), loc="lower center", ncols=5, frameon=False
    )
    figure.tight_layout(rect=(0, 0.07, 1, 1))
    figure.savefig(path, metadata={"Date": None})
