"""Topic queries answered and off-topic queries refused by default, beside a fixed 0.7."""

import random
from statistics import mean

from benchmarks import datasets, harness


def main() -> None:
    parser = harness.parser(__doc__)
    parser.add_argument("--more", action="store_true", help="also other subjects and small sizes")
    parser.add_argument("--off-topic", nargs="+", default=["oos_test"], help="CLINC150 splits")
    arguments = parser.parse_args()
    harness.start(arguments.keep)
    from search.query import retrieval
    from search.query.options import Options

    data = arguments.data
    corpora = {"banking77": datasets.banking77(data), "cfpb": datasets.cfpb(data)}
    if arguments.more:
        for domain in ["work", "credit_cards", "home"]:
            corpora[f"clinc-{domain}"] = datasets.clinc_domain(data, domain)
        for size in [5, 50, 500]:
            corpora[f"banking77-{size}"] = random.Random(0).sample(corpora["banking77"], size)
    off_topic = [text for split in arguments.off_topic for text, _ in datasets.clinc(data, split)]

    print(f"{'':28}{'automatic':>20}{'fixed 0.7':>20}\n{'':28}" + f"{'answered refused':>20}" * 2)
    for model_name, model in {"minilm": harness.MINILM, "e5": harness.E5}.items():
        for name, rows in corpora.items():
            records = [{"text": text} for text, _ in rows]
            workspace = harness.workspace(f"{name}-{model_name}", records, model)
            # A small sample has no label five times, so there every label is asked for.
            topics = [
                text for text, _ in datasets.topic_queries(rows * (5 if len(rows) < 1000 else 1))
            ]
            shares = []
            for options in [Options(), Options(min_similarity=0.7)]:
                shares += [
                    mean(bool(retrieval.search(workspace, q, options).results) for q in topics),
                    mean(not retrieval.search(workspace, q, options).results for q in off_topic),
                ]
            met = shares[0] >= 0.95 and shares[1] >= 0.9
            print(
                f"{workspace.name:28}" + "".join(f"{s:10.1%}" for s in shares), harness.verdict(met)
            )


if __name__ == "__main__":
    main()
