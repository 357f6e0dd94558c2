"""Gives BANKING77 dates, and plants a surge or a withheld topic in the last of nine weeks."""

from datetime import timedelta

import numpy as np

from benchmarks import datasets, harness

WEEK, WEEKS, PLANTED = 1_000, 9, 30
KINDS = ["surge", "withheld", "quiet"]


def main() -> None:
    parser = harness.parser(__doc__)
    parser.add_argument("--trials", type=int, default=30, help="of each kind")
    parser.add_argument("--kinds", nargs="+", choices=KINDS, default=KINDS)
    arguments = parser.parse_args()
    harness.start(arguments.keep)
    from django.db import transaction
    from django.utils import timezone

    from core.ids import subquery

    rows = datasets.banking77(arguments.data) + datasets.banking77(arguments.data, "test")
    workspace = harness.workspace("dated", [{"text": text} for text, _ in rows])
    ids = np.array(workspace.feedback.order_by("id").values_list("id", flat=True))
    labels = np.array([label for _, label in rows])

    for kind in arguments.kinds:
        chance = np.random.default_rng(1 + KINDS.index(kind))
        found = others = 0
        for label in chance.permutation(np.unique(labels))[: arguments.trials]:
            own = ids[labels == label]
            planted = chance.permutation(own)[: 0 if kind == "quiet" else PLANTED]
            rest = chance.permutation(np.setdiff1d(ids, own if kind == "withheld" else planted))
            last = chance.permutation(np.concatenate([planted, rest[: WEEK - len(planted)]]))
            order = np.concatenate([last, rest[WEEK : WEEK * WEEKS]])
            with transaction.atomic():
                workspace.feedback.exclude(pk__in=subquery(order)).only("id").delete()
                for day, records in enumerate(np.array_split(order, 7 * WEEKS)):
                    moment = timezone.now() - timedelta(day)
                    workspace.feedback.filter(pk__in=subquery(records)).update(submitted_at=moment)
                harness.analyse(workspace, "themes")
                harness.analyse(workspace, "trends")
                shares = [
                    np.isin(list(alert.records.values_list("id", flat=True)), planted).mean()
                    for alert in workspace.alerts.all()
                ]
                transaction.set_rollback(True)
            # An alert has found it if a third of its records, or more, are planted ones.
            found += any(share >= 1 / 3 for share in shares)
            others += sum(share < 1 / 3 for share in shares)
        print(
            f"{kind}: found in {found} of {arguments.trials} weeks; other alerts: {others}",
            flush=True,
        )


if __name__ == "__main__":
    main()
