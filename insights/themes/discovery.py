"""Finds the themes among a sample of statements, then places every record."""

from collections import defaultdict
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from core import ids
from core.arrays import Ids
from core.database import writing
from feedback import languages
from insights import arrivals, labels, map_layout
from insights.algorithms import continuity, substance
from insights.models import Run, Theme
from insights.runs import NotEnoughData
from insights.themes import (
    assignment,
    edits,
    examples,
    families,
    grouping,
    naming,
    precedents,
    sampling,
    statements,
)
from insights.themes.lens import Lens, View
from insights.themes.sorter import GATHERERS, Sorter
from insights.themes.statements import Statements
from insights.themes.tree import Tree
from insights.topics.edits import copy_labels
from insights.wording import writer
from jobs.models import Stopped
from search.index import stored_vectors
from search.index.spaces import Space
from search.models import Deployment
from workspaces.models import Workspace

MIN_TEXTS = 20
STEPS = 4
# Records are read in batches that have about so many.
BATCH_STATEMENTS = 5_000


@dataclass(frozen=True)
class Findings:
    """The sample, with each statement's theme: an id, a negative number for a new one, or 0."""

    lens: Lens
    said: Statements
    view: View
    themes: Ids
    bursts: set[int]
    kept: set[int]  # When the sample was read.


class Description(NamedTuple):
    tone: str
    aside: str
    labels: list[str]


def run(job: Run, space: Space) -> None:
    deployment, workspace = space.deployment, job.workspace
    every = stored_vectors.every_record(deployment)
    # Each step of the work on the sample counts as much as placing as many records.
    step = min(len(every), sampling.RECORDS)
    job.advance(total=len(every) + STEPS * step)
    batch = int(np.clip(BATCH_STATEMENTS * len(every) / max(space.size, 1), 10, 2_000))
    found = _find(deployment, batch)
    job.advance(done=step)
    found, described = _without_twins(deployment, found, _describe(deployment, found))
    job.advance(done=2 * step)
    sorter, current = _save(space, found, described)
    rest = np.setdiff1d(every, found.said.records)
    try:
        job.advance(done=3 * step)
        sampled = stored_vectors.record_vectors(deployment, np.unique(found.said.records))
        job.advance(done=STEPS * step, report=map_layout.draw(workspace, *sampled))
        layout = map_layout.Layout.load(deployment)
        while len(rest):
            said, rest = statements.read(deployment, rest[:batch]), rest[batch:]
            assignment.place(sorter, workspace, said)
            layout.place(*said.record_vectors())
            job.advance(done=job.total - len(rest))
    except Stopped:
        # The new themes are in use by now, and would undercount without the other records.
        with writing(workspace.pk):
            left = ids.from_queryset(workspace.feedback.filter(pk__in=ids.subquery(rest)))
            arrivals.queue(workspace.pk, [], left.tolist())
        _drop_others(workspace, current)
        raise
    _drop_others(workspace, current)
    writer.word_themes(job)
    copy_labels(workspace.pk)


def _find(deployment: Deployment, batch: int) -> Findings:
    workspace = deployment.workspace
    kept = Tree(workspace.pk).kept()
    sample = sampling.draw(deployment, kept, batch)
    if not len((said := sample.said).records):
        raise _too_few(0)
    judge = examples.judge(deployment)
    lens = Lens.fit(said, judge.centre)
    view = lens.view(said)
    earlier, was_anchor = precedents.earlier_themes(said, view, kept)
    spam = grouping.bursts(said, sample.copies, judge)
    takes_part = grouping.points(said, view) & ~np.isin(said.records, spam)
    if (count := len(set(said.records[takes_part]))) < MIN_TEXTS:
        raise _too_few(count)
    groups = grouping.groups(said, view, takes_part, earlier, lens.brands)
    for record in spam:
        groups[said.records == record] = groups.max() + 1
    # A kept theme keeps all its statements. Only its anchors and its groups steer it, or it would
    # creep further from its subject with every run.
    is_kept = np.isin(earlier, list(kept))
    themes = np.zeros(len(groups), np.int64)
    if (is_grouped := groups != grouping.NO_GROUP).any():
        themes[is_grouped] = continuity.carried_over(earlier[is_grouped], groups[is_grouped], kept)
    themes[is_kept & (themes != earlier)] = 0
    themes = np.where(is_kept & was_anchor & view.is_lead, earlier, themes)
    return Findings(
        lens, said, view, themes, set(themes[np.isin(said.records, spam)].tolist()), kept
    )


def _too_few(count: int) -> NotEnoughData:
    return NotEnoughData(
        f"Themes need at least {MIN_TEXTS} different texts that say something specific. "
        f"There are {count} so far."
    )


def _describe(deployment: Deployment, found: Findings) -> dict[int, Description]:
    """Returns each theme's tone and labels, and why to set it aside. The largest comes first."""
    said, judge = found.said, examples.judge(deployment)
    only_english = deployment.version.languages == languages.ENGLISH
    only_english &= np.mean(said.languages == languages.ENGLISH) > 0.5
    names, sizes = np.unique(found.themes[found.themes != 0], return_counts=True)
    names = names[np.argsort(-sizes, kind="stable")].tolist()
    # With every sentence of a story, though only the first stands for it.
    themes = found.themes[found.view.leads]
    members = [np.flatnonzero(themes == name) for name in names]
    described = {}
    for name, rows, phrases in zip(
        names, members, naming.labels(deployment, found.lens, said, members), strict=True
    ):
        own, pool = said.where(rows), int(np.bincount(found.view.pools[rows].clip(0)).argmax())
        aside = grouping.aside(own, judge, only_english, found.lens.brands)
        if not aside and all(map(substance.is_filler, phrases[:2])):
            aside = Theme.Aside.VAGUE
        described[name] = Description(
            grouping.tone(pool, own), Theme.Aside.SPAM if name in found.bursts else aside, phrases
        )
    return described


def _without_twins(
    deployment: Deployment, found: Findings, described: dict[int, Description]
) -> tuple[Findings, dict[int, Description]]:
    """Joins each theme to a larger one whose label says the same, unless either has been edited."""
    kept = Tree(deployment.workspace_id).kept()
    names = [name for name, each in described.items() if not each.aside and name not in kept]
    if len(names) < 2:
        return found, described
    are_twins = naming.twins(deployment, found.lens, [described[n].labels[0] for n in names])
    themes, left = found.themes.copy(), dict(described)
    for place, name in enumerate(names):
        for larger, is_twin in zip(names[:place], are_twins[place].tolist(), strict=False):
            if is_twin and larger in left and left[larger].tone == left[name].tone:
                themes[themes == name] = larger
                del left[name]
                break
    return replace(found, themes=themes), left


def _save(
    space: Space, found: Findings, described: dict[int, Description]
) -> tuple[Sorter, set[int]]:
    """Stores the themes and the sample's mentions. Returns their sorter, and the themes' ids."""
    said, view, workspace = found.said, found.view, space.deployment.workspace
    words = grouping.word_matrix(said.texts.tolist(), found.lens.brands)
    with writing(workspace.pk):
        tree, is_held = Tree(workspace.pk), labels.checker_since(space)
        kept, stored = tree.kept(), defaultdict[int, int](int)
        for name, (tone, aside, phrases) in described.items():
            theme = tree.themes.get(name) or Theme(workspace=workspace)
            naming.give(theme, list(filter(is_held, phrases)))
            # An editor's word on whether it matters is the last.
            theme.tone, theme.aside = tone, theme.aside if name in kept else aside
            theme.save()
            stored[name] = theme.pk
        for label, (tone, aside) in GATHERERS.items():
            defaults = {"tone": tone, "aside": aside}
            workspace.themes.get_or_create(found_label=label, defaults=defaults)
        anchored = np.array([stored[name] for name in found.themes.tolist()], np.int64)
        parents = families.arrange(workspace, view.vectors, words, anchored)
        known = workspace.themes.in_bulk()
        sorter = Sorter.from_anchors(found.lens, said, view, anchored, known)
    themes = sorter.themes(said, view)
    themes = np.where(np.isin(anchored, list(kept)), anchored, themes)
    with writing(workspace.pk):
        # A theme that was added or split meanwhile has only its anchors to go by.
        fresh = Tree(workspace.pk).kept() - found.kept
        assignment.anchors(workspace).exclude(theme__in=fresh).update(is_anchor=False)
        assignment.store(sorter, workspace, said, view, themes, (anchored > 0) & (themes > 0))
    return sorter, {*stored.values(), *parents}


def _drop_others(workspace: Workspace, current: set[int]) -> None:
    """Deletes the themes that this run did not find.

    One that a person has edited stays, in case its records come back.
    """
    with writing(workspace.pk):
        others = workspace.themes.exclude(pk__in=current | Tree(workspace.pk).kept())
        others.exclude(found_label__in=GATHERERS).delete()
        edits.recount_followed(workspace)
