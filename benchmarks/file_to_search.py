"""From FABSA's file to a first search result, tone included, beside stock encoding of its texts."""

import io
from itertools import count

from django.core.management import call_command

from benchmarks import datasets, harness


def main() -> None:
    parser = harness.parser(__doc__)
    parser.add_argument("--rounds", type=int, default=3)
    arguments = parser.parse_args()
    harness.start(None)
    from search.query import retrieval
    from search.query.options import Options
    from workspaces.models import Workspace

    texts, _ = datasets.fabsa(arguments.data)
    model = harness.stock_model(harness.MINILM)
    model.encode(texts[:100])
    harness.workspace("warm-up", [{"text": text} for text in texts[:100]])
    names = (f"run-{number}" for number in count())

    def import_and_search() -> None:
        name, file = next(names), arguments.data / "fabsa/fabsa_dataset.csv"
        call_command("import_feedback", file, workspace=name, stdout=io.StringIO(), verbosity=0)
        answer = retrieval.search(Workspace.objects.get(name=name), "slow delivery", Options())
        assert answer.results
        assert not answer.pending

    ours, theirs = harness.median_seconds(
        import_and_search, lambda: model.encode(texts), rounds=arguments.rounds
    )
    print(
        f"Embedsite {len(texts) / ours:.0f} rows/s, stock encoding {len(texts) / theirs:.0f}:",
        f"{theirs / ours:.2f}×, {harness.verdict(theirs / ours >= 3)}",
    )


if __name__ == "__main__":
    main()
