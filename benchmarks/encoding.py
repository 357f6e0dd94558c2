"""Encoding rate and fidelity, beside stock `SentenceTransformer.encode`."""

import random
from functools import partial

import numpy as np

from benchmarks import datasets, harness

TARGETS = {"bf16": 4.0, "f32": 1.5}


def main() -> None:
    parser = harness.parser(__doc__)
    parser.add_argument("--model", default=harness.MINILM)
    arguments = parser.parse_args()
    harness.start(arguments.keep)
    from django.conf import settings

    from search.encoders import loader, openvino_runtime
    from search.registry import model_versions

    texts = random.Random(0).sample([text for text, _ in datasets.banking77(arguments.data)], 4000)
    complaints = [text for text, _ in datasets.cfpb(arguments.data)[:200]]
    spec = model_versions.register(arguments.model).spec
    encode = partial(
        harness.stock_model(spec.name).encode, prompt=spec.passage_prefix, normalize_embeddings=True
    )
    for precision in openvino_runtime.precisions():
        encoder = loader.load(spec, settings.MODEL_COPIES, settings.MODEL_CACHE, precision)
        pieces, vectors = [], []
        sample = texts + complaints
        for text, found in zip(sample, encoder.passages(sample), strict=True):
            assert not isinstance(found, str)
            pieces += [text[start:end] for start, end in found.spans]
            vectors.append(found.vectors)
        lowest = (np.vstack(vectors) * encode(pieces)).sum(axis=1).min()
        ours, theirs = harness.median_seconds(
            partial(encoder.passages, texts), partial(encode, texts)
        )
        print(
            f"{encoder.runtime.label}: {len(texts) / ours:.0f} texts/s,",
            f"stock {len(texts) / theirs:.0f}: {theirs / ours:.2f}×,",
            f"{harness.verdict(theirs / ours >= TARGETS[precision])};",
            f"lowest cosine to stock {lowest:.5f}, {harness.verdict(lowest >= 0.999)}",
        )


if __name__ == "__main__":
    main()
