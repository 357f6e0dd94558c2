"""Trains with each method at its default settings, and tests on data that the run never saw."""

import random
from collections import defaultdict
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from benchmarks import datasets, harness

if TYPE_CHECKING:
    from search.encoders.encoder import Encoder
    from training.models import TrainingRun

# Model-written, to see whether training on requests to an assistant carries over to a shop.
COMPLAINTS = {
    "The parcel arrived very late": "saaman bahut der se pahuncha",
    "The money was taken twice": "paise do baar kat gaye",
    "The box was broken": "dabba toota hua tha",
    "I have not got my money back yet": "mere paise abhi tak wapas nahi mile",
    "The shoes are too small": "joote bahut chhote hain",
    "Nobody answers the phone": "koi phone nahi uthata",
    "The food was cold": "khana thanda tha",
    "You sent the wrong thing": "aapne galat cheez bheji hai",
    "The cloth tore after one wash": "kapda ek dhulai mein phat gaya",
    "It is too expensive": "yeh bahut mehenga hai",
    "The milk had gone bad": "doodh kharab ho gaya tha",
    "The man who brought it was rude": "laane wala aadmi badtameez tha",
    "The colour is different from the picture": "rang tasveer se alag hai",
    "Half of the things are missing": "aadha saaman gayab hai",
    "I cannot open my account": "mera khata nahi khul raha",
    "It stopped working after two days": "do din baad chalna band ho gaya",
}


def main() -> None:
    parser = harness.parser(__doc__)
    methods = ["categories", "classifier", "judgments", "autoencoder", "parallel"]
    parser.add_argument("--methods", nargs="+", choices=methods, default=methods)
    arguments = parser.parse_args()
    harness.start(arguments.keep)
    for method in arguments.methods:
        {"parallel": parallel, "autoencoder": autoencoder}.get(method, labelled)(
            method, arguments.data
        )


def labelled(method: str, data: Path) -> None:
    from evaluation import marks
    from training import training_data

    by_label = defaultdict(list)
    for text, label in random.Random(0).sample(rows := datasets.banking77(data), len(rows)):
        by_label[label].append({"text": text, "category": label})
    workspace = harness.workspace("ten-a-topic", [r for own in by_label.values() for r in own[:10]])
    for record in workspace.feedback.all() if method == "judgments" else []:
        marks.mark(record, record.category.lower().replace("_", " "), True)
    job, before, after = _trained(workspace, method=method)
    test, trained = (
        datasets.banking77(data, "test"),
        {g.query for g in training_data.gather(job).groups},
    )
    queries = datasets.topic_queries(test)
    is_trained = np.array([query in trained for query, _ in queries])
    for name, encoder in [("before", before), ("after", after)]:
        scores = _scores(*_encoded(encoder, queries, test))
        print(f"  {name}: P@10 and MAP {scores.mean(axis=0).round(3)};", end=" ")
        print(f"{sum(~is_trained)} topics left out {scores[~is_trained].mean(axis=0).round(3)}")


def autoencoder(method: str, data: Path) -> None:
    rows = datasets.banking77(data)
    workspace = harness.workspace("banking77-minilm", [{"text": text} for text, _ in rows])
    _, before, after = _trained(workspace, method=method)
    corpus = _encoded(before, [("", "")], rows)[1]
    centre = corpus.mean(axis=0)
    axes = np.linalg.eigh(np.cov(corpus.T))[1][:, -after.spec.dimension :]
    test = datasets.banking77(data, "test")
    for kind, asked, among in [
        ("topic, train", datasets.topic_queries(rows), rows),
        ("topic, test", datasets.topic_queries(test), test),
        ("sentence", test[::3], rows),
    ]:
        queries, texts, right = _encoded(before, asked, among)
        pca = [(each - centre) @ axes for each in [queries, texts]]
        found = [(queries, texts, right), _encoded(after, asked, among), (pca[0], pca[1], right)]
        wide, ours, peer = (_scores(*each)[:, 0].mean() for each in found)
        print(
            f"  {kind}: P@10 {wide:.3f} wide, {ours:.3f} narrow ({ours / wide:.1%}), PCA {peer:.3f}"
        )


def parallel(method: str, data: Path) -> None:
    from django.core.files.uploadedfile import SimpleUploadedFile

    tests = {"Hinglish": datasets.hinglish(data), "shop complaints": list(COMPLAINTS.items())}
    english = datasets.sib200(data, "eng_Latn")
    for name, code in [("Hindi", "hin_Deva"), ("Marathi", "mar_Deva")]:
        tests[name] = [(english[key], text) for key, text in datasets.sib200(data, code).items()]
    tested = {text for pair in tests["Hinglish"] for text in pair}
    lines = (data / "hinglish_top/train.tsv").read_text("utf-8").replace('"', "").splitlines()
    pairs = [pair for line in lines if not tested & set(pair := line.split("\t")[:2])]
    file = SimpleUploadedFile("pairs.tsv", "\n".join(map("\t".join, pairs)).encode())
    _, *encoders = _trained(
        harness.workspace("parallel", [{"text": "hello"}]), method=method, file=file
    )
    for name, test in tests.items():
        asked, among = ([(pair[side], str(n)) for n, pair in enumerate(test)] for side in range(2))
        found = [_encoded(encoder, asked, among) for encoder in encoders]
        first = [((q @ t.T).argmax(axis=1) == np.arange(len(q))).mean() for q, t, _ in found]
        print(f"  {name}: first for {first[0]:.3f} before, {first[1]:.3f} after, of {len(test)}")


def _trained(workspace: Any, **options: Any) -> tuple["TrainingRun", "Encoder", "Encoder"]:
    from core.api import validated
    from search.registry import encoder_cache
    from training import pipeline, submission
    from training.serializers import TrainingRequestSerializer

    job = submission.start(workspace, validated(TrainingRequestSerializer(data=options)))
    seconds = harness.seconds(lambda: pipeline.run(job))
    assert job.base and job.deployment and job.report, job.error  # noqa: PT018
    own = [f"{t['name']} {t['before']:.2f} to {t['after']:.2f}" for t in job.report["tests"]]
    print(f"{job.method}: {seconds:.0f} s, {job.total} steps. {job.conclusion} {own}", flush=True)
    return job, encoder_cache.encoder(job.base), encoder_cache.encoder(job.deployment.version)


def _encoded(encoder: "Encoder", queries: datasets.Labelled, rows: datasets.Labelled) -> Any:
    from training.assessment import passages

    right = np.array([label for _, label in queries])[:, None] == [label for _, label in rows]
    asked = encoder.short_queries([text[:400] for text, _ in queries])
    return asked, passages(encoder, [text for text, _ in rows]), right


def _scores(queries: Any, texts: Any, right: Any) -> Any:
    """P@10 and average precision for each query, by cosine."""
    cosines = queries @ texts.T / np.linalg.norm(texts, axis=1)
    ranked = np.take_along_axis(right, np.argsort(-cosines, axis=1), 1)
    precision = ranked.cumsum(axis=1) / np.arange(1, ranked.shape[1] + 1)
    return np.column_stack([precision[:, 9], (precision * ranked).sum(axis=1) / ranked.sum(axis=1)])


if __name__ == "__main__":
    main()
