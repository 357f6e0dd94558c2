"""Finds the themes among a sample of statements, then places every record."""

from collections import defaultdict
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from core.arrays import Flags, Ids
from core.database import writing
from feedback import languages
from insights import labels, map_layout
from insights.algorithms import communities, continuity, substance
from insights.models import Mention, Run, Theme
from insights.runs import NotEnoughData
from insights.themes import (
    assignment,
    edits,
    examples,
    families,
    grouping,
    naming,
    sampling,
    statements,
)
from insights.themes.lens import NO_POOL, Lens, View
from insights.themes.sorter import GATHERERS, Sorter
from insights.themes.statements import Statements
from insights.themes.tree import Tree
from insights.topics.edits import copy_labels
from insights.wording import writer
from search.index import ids, stored_vectors
from search.index.spaces import Space
from search.models import Deployment
from workspaces.models import Workspace

MIN_TEXTS = 20
BLOCK = 2_000
# Of a record that was in a theme as a whole, a statement less like the theme than this leaves it.
MIN_OWN_COSINE = 0.15
TWIN_LABELS = 0.78
STEPS = 4


@dataclass(frozen=True)
class Findings:
    """The sample, with each statement's theme: an id, a negative number for a new one, or 0."""

    lens: Lens
    said: Statements
    view: View
    themes: Ids
    bursts: set[int]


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
    found = _find(deployment)
    job.advance(done=step)
    found, described = _without_twins(deployment, found, _describe(deployment, found))
    job.advance(done=2 * step)
    sorter, current = _save(space, found, described)
    job.advance(done=3 * step)
    sampled = stored_vectors.record_vectors(deployment, np.unique(found.said.records))
    job.advance(done=STEPS * step, report=map_layout.draw(workspace, *sampled))
    layout, rest = map_layout.Layout.load(deployment), np.setdiff1d(every, sampled[0])
    for start in range(0, len(rest), BLOCK):
        said = statements.read(deployment, rest[start : start + BLOCK])
        assignment.place(sorter, workspace, said)
        layout.place(*said.record_vectors())
        job.advance(done=min(job.done + BLOCK, job.total))
    _drop_others(workspace, current)
    writer.word_themes(job)
    copy_labels(workspace.pk)


def _find(deployment: Deployment) -> Findings:
    workspace = deployment.workspace
    kept = Tree(workspace.pk).kept()
    sample = sampling.draw(deployment, kept)
    if not len((said := sample.said).records):
        raise _too_few(0)
    judge = examples.judge(deployment)
    lens = Lens.fit(said, judge.centre)
    view = lens.view(said)
    earlier = _earlier(workspace, said, view)
    spam = grouping.bursts(said, sample.copies, judge)
    takes_part = grouping.points(said, view) & ~np.isin(said.records, spam)
    if (count := len(set(said.records[takes_part]))) < MIN_TEXTS:
        raise _too_few(count)
    groups = grouping.groups(said, view, takes_part, earlier, lens.brands)
    for record in spam:
        groups[said.records == record] = groups.max() + 1
    themes = np.where(np.isin(earlier, list(kept)) & view.is_lead, earlier, 0)
    if (is_grouped := groups != grouping.NO_GROUP).any():
        themes[is_grouped] = continuity.carried_over(earlier[is_grouped], groups[is_grouped], kept)
    return Findings(lens, said, view, themes, set(themes[np.isin(said.records, spam)].tolist()))


def _too_few(count: int) -> NotEnoughData:
    return NotEnoughData(
        f"Themes need at least {MIN_TEXTS} different texts that say something specific. "
        f"There are {count} so far."
    )


def _earlier(workspace: Workspace, said: Statements, view: View) -> Ids:
    """Returns each statement's theme until now, or 0.

    A theme keeps only its commonest tone. Where it had a whole record, it keeps the statement that
    is most like the rest.
    """
    mentions = Mention.objects.filter(feedback__in=ids.subquery(np.unique(said.records)))
    mentions = mentions.exclude(theme__found_label__in=GATHERERS)
    spans = np.array(mentions.values_list("feedback", "start", "end", "theme"), int).reshape(-1, 4)
    # Each statement belongs to the last mention that starts no later, if that reaches it.
    spans = np.vstack([np.zeros(4, int), spans[np.lexsort((spans[:, 1], spans[:, 0]))]])
    wanted = (said.records << 32) + said.starts
    within = np.searchsorted((spans[:, 0] << 32) + spans[:, 1], wanted, "right") - 1
    is_held = (spans[within, 0] == said.records) & (said.starts < spans[within, 2])
    themes = np.where(is_held & (view.pools != NO_POOL), spans[within, 3], 0)
    is_shared = np.bincount(within[is_held], minlength=len(spans))[within] > 1
    earlier = np.zeros(len(themes), np.int64)
    for pk in np.unique(themes[themes > 0]):
        rows = np.flatnonzero(themes == pk)
        cosines = view.vectors[rows] @ communities.centres(view.vectors[rows], 0 * rows)[0]
        is_own = view.pools[rows] == np.bincount(view.pools[rows], cosines.clip(0.01)).argmax()
        is_own &= ~is_shared[rows] | (cosines >= MIN_OWN_COSINE)
        rows = rows[is_own][np.argsort(-cosines[is_own])]
        earlier[rows[np.unique(within[rows], return_index=True)[1]]] = pk
    return earlier


def _describe(deployment: Deployment, found: Findings) -> dict[int, Description]:
    """Returns each theme's tone and labels, and why to set it aside. The largest comes first."""
    said, judge = found.said, examples.judge(deployment)
    only_english = deployment.version.languages == languages.ENGLISH
    only_english &= np.mean(said.languages == languages.ENGLISH) > 0.5
    names, sizes = np.unique(found.themes[found.themes != 0], return_counts=True)
    names = names[np.argsort(-sizes, kind="stable")].tolist()
    # With every sentence of a story, though only the first stands for it.
    themes = _with_followers(found.themes, found.view.is_lead)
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
    cosines = naming.likeness(deployment, found.lens, [described[n].labels[0] for n in names])
    themes, left = found.themes.copy(), dict(described)
    for place, name in enumerate(names):
        for larger, cosine in zip(names[:place], cosines[place].tolist(), strict=False):
            if cosine >= TWIN_LABELS and larger in left and left[larger].tone == left[name].tone:
                themes[themes == name] = larger
                del left[name]
                break
    return replace(found, themes=themes), left


def _with_followers(themes: Ids, is_lead: Flags) -> Ids:
    return themes[np.maximum.accumulate(np.where(is_lead, np.arange(len(themes)), 0))]


def _save(
    space: Space, found: Findings, described: dict[int, Description]
) -> tuple[Sorter, set[int]]:
    """Stores the themes and the sample's mentions. Returns their sorter, and the themes' ids."""
    said, view, workspace = found.said, found.view, space.deployment.workspace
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
        parents = families.arrange(workspace, view.vectors, anchored)
        known = workspace.themes.in_bulk()
        sorter = Sorter.from_anchors(found.lens, said, view, anchored, known)
    themes = sorter.themes(said, view)
    themes = np.where(np.isin(anchored, list(kept)), anchored, themes)
    with writing(workspace.pk):
        assignment.anchors(workspace).update(is_anchor=False)
        is_anchor = (anchored > 0) & (themes > 0)
        assignment.store(sorter, workspace, said, view, themes, is_anchor, known)
    return sorter, {*stored.values(), *parents}


def _drop_others(workspace: Workspace, current: set[int]) -> None:
    """Deletes the themes that this run did not find.

    One that a person has edited stays, in case its records come back.
    """
    with writing(workspace.pk):
        others = workspace.themes.exclude(pk__in=current | Tree(workspace.pk).kept())
        others.exclude(found_label__in=GATHERERS).delete()
        edits.recount_followed(workspace)
