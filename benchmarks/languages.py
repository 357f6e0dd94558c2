"""The right translation ranked first for a search in the other language, beside plain cosine."""

from collections import Counter
from statistics import mean

import numpy as np

from benchmarks import datasets, harness

# With the default threshold.
TARGETS = {"Hindi": 0.95, "Marathi": 0.80}


def main() -> None:
    arguments = harness.parser(__doc__).parse_args()
    harness.start(arguments.keep)
    from search.encoders import catalogue

    english = datasets.sib200(arguments.data, "eng_Latn")
    corpora = {
        name: [(english[key], text) for key, text in datasets.sib200(arguments.data, code).items()]
        for name, code in {"Hindi": "hin_Deva", "Marathi": "mar_Deva"}.items()
    }
    corpora["Hinglish"] = datasets.hinglish(arguments.data)
    corpora["Hinglish-feedback"] = datasets.hinglish_feedback()
    for name in ["Hinglish", "Hinglish-feedback"]:
        corpora[f"{name}-reversed"] = [(mixed, english) for english, mixed in corpora[name]]
    for name, pairs in corpora.items():
        workspace = harness.workspace(name, [{"text": text} for _, text in pairs], model="")
        detected = workspace.feedback.values_list("language", flat=True)
        commonest = Counter(code or "none" for code in detected).most_common(3)
        print(f"{name}: starts on {workspace.deployments.get().title}; detected {commonest}")
        for model in [catalogue.STANDARD, catalogue.MULTILINGUAL]:
            ranked, shown, plain = _measure(name, pairs, model)
            judged = model == catalogue.MULTILINGUAL and name in TARGETS
            print(
                f"  {catalogue.short(model)}: ranked first {ranked:.3f}, plain cosine {plain:.3f};",
                f"first and past the automatic threshold {shown:.3f}",
                harness.verdict(shown >= TARGETS[name]) if judged else "",
            )


def _measure(name: str, pairs: datasets.Labelled, model: str) -> tuple[float, float, float]:
    from search.query import retrieval
    from search.query.options import Options

    queries, texts = map(list, zip(*pairs, strict=True))
    workspace = harness.workspace(
        f"{name}-{model.split('/')[1]}", [{"text": t} for t in texts], model
    )

    def share(options: Options) -> float:
        found = (retrieval.search(workspace, query, options).results for query in queries)
        return mean([r.record.text for r in f] == [t] for f, t in zip(found, texts, strict=True))

    stock = harness.stock_model(model)
    scores = stock.encode(queries) @ stock.encode(texts, normalize_embeddings=True).T
    plain = float(np.mean(scores.argmax(axis=1) == np.arange(len(texts))))
    return share(Options(top_k=1, min_similarity=-1)), share(Options(top_k=1)), plain


if __name__ == "__main__":
    main()
