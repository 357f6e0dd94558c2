"""The built-in comparison of two models on BANKING77, beside plain cosine over stock vectors."""

import numpy as np

from benchmarks import datasets, harness

REFERENCE = {harness.MINILM: 0.865, harness.E5: 0.849}


def main() -> None:
    arguments = harness.parser(__doc__).parse_args()
    harness.start(arguments.keep)
    from evaluation import comparisons
    from evaluation.models import EvaluationSet
    from search.embed import runner
    from search.registry import lifecycle, model_versions

    rows = datasets.banking77(arguments.data)
    workspace = harness.workspace("comparison", [{"text": t, "category": c} for t, c in rows])
    list(runner.drain(lifecycle.add(workspace, model_versions.register(harness.E5))))
    job = comparisons.start(EvaluationSet.of_kind(workspace, EvaluationSet.Kind.NAMES), [], 10)
    comparisons.run(job)
    assert job.report, job.error

    texts, labels = map(np.array, zip(*rows, strict=True))
    queries, wanted = map(np.array, zip(*datasets.topic_queries(rows), strict=True))
    for model in job.report["models"]:
        version, stock = (
            model_versions.register(model["model"]),
            harness.stock_model(model["model"]),
        )
        corpus = stock.encode(
            texts.tolist(), prompt=version.passage_prefix, normalize_embeddings=True
        )
        scores = stock.encode(queries.tolist(), prompt=version.query_prefix) @ corpus.T
        plain = (labels[np.argsort(-scores)[:, :10]] == wanted[:, None]).mean()
        ours = model["distances"]["cosine"]["precision"]["mean"]
        print(
            f"{model['title']}: P@10 {ours:.3f}, plain cosine {plain:.3f},",
            f"{harness.verdict(abs(ours - REFERENCE[model['model']]) <= 0.01)};",
            f"default search {model['modes']['hybrid']['precision']['mean']:.3f}",
        )


if __name__ == "__main__":
    main()
