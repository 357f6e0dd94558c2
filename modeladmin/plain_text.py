"""Formats models and comparisons as plain text."""

from collections.abc import Iterator, Sequence
from typing import Any

from django.template.defaultfilters import filesizeformat

from evaluation import captions, metrics, omissions
from modeladmin import overview
from modeladmin.candidates import Candidate
from search.registry import costs, model_versions
from workspaces.models import Workspace

SHOWN = 5


def catalogue() -> str:
    """Returns a table of the suggested models."""
    rows: list[list[object]] = [
        ["Model", "Dimension", "Tokens", "Languages", "Licence", "MB", "Prefixes"]
    ]
    for entry in model_versions.offered():
        facts = [
            entry.dimension,
            entry.token_limit,
            entry.languages,
            entry.licence,
            entry.megabytes,
        ]
        rows.append([entry.name, *(fact or "" for fact in facts), "".join(entry.prefixes)])
    return _table(rows)


def deployed(workspace: Workspace) -> str:
    """Returns a table of a workspace's models."""
    rows: list[list[object]] = [["No.", "Model", "State", "Embedded", "Waiting", "Failed", ""]]
    for each in overview.summarise_all(workspace):
        model, status = each.deployment, each.status
        spent = f"{model.tokens:,} tokens, {costs.format_cost(each.cost)}" if model.tokens else ""
        notes = [each.time_left and f"{each.time_left} left", spent, model.error, each.notice]
        counts = status.embedded, status.pending, status.failed
        rows.append(
            [model.pk, status.model, each.in_words, *counts, "; ".join(filter(None, notes))]
        )
    return _table(rows) if len(rows) > 1 else "No models yet. The first import chooses one."


def candidate(found: Candidate) -> str:
    """Returns what a model is, and what adding it would take."""
    version, estimate = found.version, found.estimate
    text = f"{version}: {version.dimension} dimensions, reads {version.token_limit} tokens."
    if found.notice:
        text += f" {found.notice}"
    if found.is_added:
        return text
    text += f" Records to embed: {estimate.records:,}."
    if estimate.tokens is not None:
        text += f" About {estimate.tokens:,} tokens ({costs.format_cost(estimate.cost)})."
    return text


def comparison(workspace: Workspace, report: dict[str, Any], k: int) -> str:
    """Returns a comparison's report."""
    models = report["models"]
    blocks = [f"Searches: {report['queries']:,}. Brackets hold 95% confidence intervals."]
    blocks += captions.scope(report)
    left_out = omissions.in_words(workspace, report["left_out"])
    blocks.append("\n- ".join(["Left out:", *left_out]) if left_out else "Nothing was left out.")
    for model in models:
        blocks += ["\n".join(_model(model, k))]
    for name in ["category", "language"]:
        weakest = [
            [group["name"], *(f"{score:.3f}" for score in group["scores"])]
            for group in report[f"by_{name}"][:SHOWN]
        ]
        if weakest:
            heading = f"Weakest by {name} ({len(weakest)} of {len(report[f'by_{name}']):,})"
            blocks.append(_table([[heading, *(m["title"] for m in models)], *weakest]))
    for model in models[1:]:
        change = _interval(model["change"])
        blocks.append(f"{captions.verdict(model, models[0])} The score changes by {change}.")
    return "\n\n".join(blocks)


def _model(model: dict[str, Any], k: int) -> Iterator[str]:
    speed = model["modes"]["hybrid"]["median_ms"]
    size = filesizeformat(model["vector_bytes"])
    yield (
        f"{model['title']}: score {_interval(model['score'])}, {speed:.0f} ms a search, "
        f"{size} of vectors, embedding cost {costs.format_cost(model['embedding_cost'])}"
    )
    labels, measured = captions.METHODS | captions.DISTANCES, model["modes"] | model["distances"]
    rows = [[labels[n], *(_interval(m[x]) for x in metrics.METRICS)] for n, m in measured.items()]
    yield _table([["", *captions.headings(k)], *rows])
    if empty := model["modes"]["hybrid"]["rightly_empty"]:
        yield f"Rightly found nothing: {_interval(empty)}"
    if curve := model["curve"]:
        best, automatic = curve["best"], curve["automatic"]
        yield (
            f"Best fixed threshold: {best['threshold']:.3f}, with F1 {best['f1']:.3f}; "
            f"the automatic one has {automatic['f1']:.3f}."
        )
        yield captions.off_topic(curve)
    failed = [f["query"] or f"record {f['example']}" for f in model["failures"][:SHOWN]]
    if model["failed"] > len(failed):
        failed.append(f"and {model['failed'] - len(failed):,} more")
    yield f"Failed searches: {model['failed']:,}" + (f" ({'; '.join(failed)})" if failed else "")


def _interval(value: dict[str, float] | None) -> str:
    return "{mean:.3f} [{low:.2f}, {high:.2f}]".format(**value) if value else "-"


def _table(rows: Sequence[Sequence[object]]) -> str:
    widths = [max(len(str(cell)) for cell in column) for column in zip(*rows, strict=True)]
    lines = ("  ".join(map(str.ljust, map(str, row), widths)) for row in rows)
    return "\n".join(line.rstrip() for line in lines)
