"""P@10 on BANKING77 with default settings, beside plain cosine over stock vectors."""

import numpy as np

from benchmarks import datasets, harness

AIM = 0.86


def main() -> None:
    arguments = harness.parser(__doc__).parse_args()
    harness.start(arguments.keep)
    from search.query import retrieval
    from search.query.options import Options

    rows = datasets.banking77(arguments.data)
    workspace = harness.workspace("banking77-minilm", [{"text": text} for text, _ in rows])
    ids = workspace.feedback.order_by("id").values_list("id", flat=True)
    labels = np.array([label for _, label in rows])
    label_of = dict(zip(ids, labels, strict=True))
    model = harness.stock_model(harness.MINILM)
    corpus = harness.stock_vectors(model, [text for text, _ in rows], arguments.keep)

    kinds = {
        "topic": datasets.topic_queries(rows),
        "sentence": datasets.banking77(arguments.data, "test"),
    }
    for kind, queries in kinds.items():
        vectors = model.encode([text for text, _ in queries], normalize_embeddings=True)
        ours = plain = 0
        for (text, label), vector in zip(queries, vectors, strict=True):
            results = retrieval.search(workspace, text, Options()).results
            ours += sum(label_of[result.record.pk] == label for result in results)
            plain += int((labels[np.argsort(-(corpus @ vector))[:10]] == label).sum())
        places = 10 * len(queries)  # A place left empty by the threshold counts as wrong.
        print(
            f"{kind} queries: Embedsite {ours / places:.4f}, plain cosine {plain / places:.4f}:",
            harness.verdict(ours / places >= AIM),
        )
    answers = [(retrieval.search(workspace, q, Options()), label) for q, label in kinds["topic"]]
    ratios = [np.array([a.count, a.clear_count]) / (labels == label).sum() for a, label in answers]
    every, clear = np.median(ratios, axis=0)
    print(f"Matches for each labelled record: median {every:.1f}, of which clear {clear:.1f}")


if __name__ == "__main__":
    main()
