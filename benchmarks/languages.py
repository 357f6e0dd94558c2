"""The right translation ranked first for an English search, beside plain cosine."""

from collections import Counter
from functools import partial
from statistics import mean

import numpy as np

from benchmarks import datasets, harness

TARGETS = {"Hindi": 0.98, "Marathi": 0.84}


def main() -> None:
    arguments = harness.parser(__doc__).parse_args()
    harness.start(arguments.keep)
    from search import retrieval
    from search.encoders import catalogue
    from search.query import Options

    english = datasets.sib200(arguments.data, "eng_Latn")
    corpora = {
        name: [(english[key], text) for key, text in datasets.sib200(arguments.data, code).items()]
        for name, code in {"Hindi": "hin_Deva", "Marathi": "mar_Deva"}.items()
    }
    corpora["Hinglish"] = datasets.hinglish(arguments.data)
    for name, pairs in corpora.items():
        queries, texts = map(list, zip(*pairs, strict=True))
        choices = {
            "chosen": "",
            "English": catalogue.STANDARD,
            "multilingual": catalogue.MULTILINGUAL,
        }
        for choice, model in choices.items():
            workspace = harness.workspace(f"{name}-{choice}", [{"text": t} for t in texts], model)
            if not model:
                detected = workspace.feedback.values_list("language", flat=True)
                commonest = Counter(code or "none" for code in detected).most_common(3)
                print(
                    f"{name}: starts on {workspace.deployments.get().title}; detected {commonest}"
                )
                continue
            firsts = [retrieval.search(workspace, q, Options(top_k=1)).results for q in queries]
            ours = mean(
                bool(f) and f[0].record.text == t for f, t in zip(firsts, texts, strict=True)
            )
            encode = partial(harness.stock_model(model).encode, normalize_embeddings=True)
            plain = np.mean(
                (encode(queries) @ encode(texts).T).argmax(axis=1) == np.arange(len(texts))
            )
            judged = choice == "multilingual" and name in TARGETS
            verdict = harness.verdict(ours >= TARGETS[name]) if judged else ""
            print(f"  {choice} model: Embedsite {ours:.3f}, plain cosine {plain:.3f} {verdict}")


if __name__ == "__main__":
    main()
