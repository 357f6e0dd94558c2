"""Complaints, praise and subjects in two sets of reviews, beside plain cosine."""

from collections import defaultdict
from typing import TYPE_CHECKING, Any

import numpy as np

from benchmarks import datasets, harness
from benchmarks.datasets import ReviewQuery

if TYPE_CHECKING:
    from workspaces.models import Workspace

DEPTH = 1_000
# The figure, whether it is a least or a most, and the aim.
TARGETS = {
    "complaint P@10": (1, 0.72),
    "complaint MAP": (1, 0.36),
    "complaint opposites": (-1, 0.06),
    "praise MAP": (1, 0.52),
    "subject MAP": (1, 0.61),
    "match F1": (1, 0.45),
    "count within 2×": (1, 0.6),
}
Figures = dict[str, list[float]]


def main() -> None:
    parser = harness.parser(__doc__)
    parser.add_argument("--model", default=harness.MINILM)
    parser.add_argument("--each", action="store_true", help="print a line for each query")
    arguments = parser.parse_args()
    harness.start(arguments.keep)
    model = harness.stock_model(harness.MINILM)
    ours, plain = {}, {}
    for name, read in {"fabsa": datasets.fabsa, "oats": datasets.oats_hotels}.items():
        texts, queries = read(arguments.data)
        slug = f"{name}-{arguments.model.rpartition('/')[2]}"
        workspace = harness.workspace(slug, [{"text": text} for text in texts], arguments.model)
        ours[name] = _embedsite(workspace, queries, arguments.each)
        plain[name] = _plain(harness.stock_vectors(model, texts, arguments.keep), model, queries)

    print(f"{'':22}{'FABSA':>8}{'OATS':>8}{'Mean':>8}{'Cosine':>8}{'Aim':>8}")
    for measure in ours["fabsa"]:
        each = [float(np.mean(figures[measure])) for figures in ours.values()]
        mean, baseline = (_overall(side, measure) for side in [ours, plain])
        sign, aim = TARGETS.get(measure, (0, np.nan))
        row = "".join(f"{figure:8.3f}" for figure in [*each, mean, baseline, aim])
        verdict = harness.verdict(sign * (mean - aim) >= 0) if sign else ""
        print(f"{measure:22}{row.replace('nan', '   ')} {verdict}")


def _overall(sets: dict[str, Figures], measure: str) -> float:
    """Shares of queries are over both sets together, and the rest are means of the two."""
    if measure not in sets["fabsa"]:
        return np.nan
    if measure in ("count within 2×", "tone read rightly"):
        return float(np.mean([value for figures in sets.values() for value in figures[measure]]))
    return float(np.mean([np.mean(figures[measure]) for figures in sets.values()]))


def _embedsite(workspace: "Workspace", queries: list[ReviewQuery], each: bool) -> Figures:
    from search.query import retrieval
    from search.query.options import Confidence, Options

    place = {
        pk: n for n, pk in enumerate(workspace.feedback.order_by("id").values_list("id", flat=True))
    }
    figures: Figures = defaultdict(list)
    f1s = defaultdict(list)
    for query in queries:
        answer = retrieval.search(workspace, query.text, Options(top_k=DEPTH, min_similarity=-1))
        _note_ranking(figures, query, [place[result.record.pk] for result in answer.results])
        matches, clear = (
            [place[pk] for pk in retrieval.matching_ids(workspace, query.text, options)]
            for options in [Options(), Options(confidence=Confidence.CLEAR)]
        )
        labelled, right = query.relevant.sum(), query.relevant[matches].sum()
        f1s[query.kind].append(2 * right / (labelled + len(matches)))
        figures["count within 2×"].append(labelled / 2 <= len(matches) <= 2 * labelled)
        figures["tone read rightly"].append((answer.tone or "subject") == query.kind)
        for name, found in [("clear", clear), ("likely", list(set(matches) - set(clear)))]:
            figures[f"{name} ones labelled"] += [query.relevant[found].mean()] if found else []
        if each:
            print(
                f"{query.text:34}{answer.tone or 'any':10} labelled {labelled:5} found",
                f"{len(matches):5} clear {len(clear):5} F1 {f1s[query.kind][-1]:.2f}",
            )
    figures["match F1"] = [float(np.mean(own)) for own in f1s.values()]
    return dict(sorted(figures.items(), key=lambda pair: [*TARGETS, pair[0]].index(pair[0])))


def _plain(corpus: Any, model: Any, queries: list[ReviewQuery]) -> Figures:
    figures: Figures = defaultdict(list)
    for query in queries:
        cosines = corpus @ model.encode(query.text, normalize_embeddings=True)
        _note_ranking(figures, query, np.argsort(-cosines)[:DEPTH].tolist())
    return dict(figures)


def _note_ranking(figures: Figures, query: ReviewQuery, ranked: list[int]) -> None:
    hits = query.relevant[ranked]
    precisions = hits.cumsum() / np.arange(1, len(hits) + 1)
    figures[f"{query.kind} MAP"].append(precisions[hits].sum() / min(query.relevant.sum(), DEPTH))
    if query.kind == "complaint":
        figures["complaint P@10"].append(hits[:10].sum() / 10)
        figures["complaint opposites"].append(query.opposite[ranked[:20]].sum() / 20)


if __name__ == "__main__":
    main()
