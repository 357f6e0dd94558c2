from pathlib import Path
from typing import Any

from benchmarks.scale.corpus import KEEPS

SHOWN = {
    "embedded": ("Embedsite, SQLite", "#2458c5"),
    "postgres": ("Embedsite, PostgreSQL", "#7fa6f2"),
    "numpy": ("Exact NumPy", "#8b94a5"),
    "chroma": ("Chroma", "#b85c00"),
    "pgvector": ("Plain pgvector", "#1b6e3c"),
}


def draw(figures: dict[int, dict[str, Any]], path: Path) -> None:
    from matplotlib import pyplot

    pyplot.rcParams["svg.fonttype"] = "none"
    figure, [panels] = pyplot.subplots(1, len(figures), figsize=(10, 4), sharey=True, squeeze=False)
    for panel, (size, found) in zip(panels, figures.items(), strict=True):
        for place, (name, (label, colour)) in enumerate(SHOWN.items()):
            rows = (found[name][0] if isinstance(found[name], tuple) else found[name]).values()
            places = [group + (place - 2) * 0.17 for group in range(len(KEEPS))]
            bars = panel.bar(places, [row["ms"] for row in rows], 0.16, color=colour, label=label)
            misses = [f"{row['recall']:.2f}" if row["recall"] < 0.99 else "" for row in rows]
            panel.bar_label(bars, misses, rotation=90, padding=2, fontsize=8, color="#a8231a")
        panel.set(title=f"{size:,} records", yscale="log", xlabel="The filter keeps")
        panel.set_xticks(range(len(KEEPS)), ["everything", *list(KEEPS)[1:]])
        panel.spines[["top", "right"]].set_visible(False)
    panels[0].set_ylabel("ms for the top 10 (red: recall, if under 0.99)")
    figure.legend(
        *panels[0].get_legend_handles_labels(), loc="lower center", ncols=5, frameon=False
    )
    figure.tight_layout(rect=(0, 0.07, 1, 1))
    figure.savefig(path, metadata={"Date": None})
