"""Finds the themes among statements, each tone apart."""

import numpy as np

from core.database import writing
from insights import map_layout
from insights.algorithms import communities, continuity, neighbours
from insights.models import Mention, Run
from insights.runs import NotEnoughData
from insights.themes import assignment
from search.index import stored_vectors
from search.index.spaces import Space
from search.statements.tone import TONES

MIN_TEXTS = 20


def run(job: Run, space: Space) -> None:
    deployment, workspace = space.deployment, job.workspace
    if (count := workspace.feedback.values("text_hash").distinct().count()) < MIN_TEXTS:
        raise NotEnoughData(
            f"Themes need at least {MIN_TEXTS} different texts. There are {count} so far."
        )
    block = stored_vectors.read_block(deployment, stored_vectors.every_record(deployment))
    job.advance(total=1, report=map_layout.draw(workspace, *block.record_vectors()))
    texts = {record.pk: record.full_text for record in workspace.feedback.all()}
    mentions = Mention.objects.filter(theme__workspace=workspace)
    known = {(pk, start): t for pk, start, t in mentions.values_list("feedback", "start", "theme")}
    keys = zip(block.records.tolist(), block.starts.tolist(), strict=True)
    earlier = np.array([known.get(key, 0) for key in keys])
    themes, fits = np.zeros(len(earlier), np.int64), np.zeros(len(earlier), np.float32)
    with writing(workspace.pk):
        for number, tone in enumerate(TONES):
            if len(rows := np.flatnonzero(block.tones == number)) < 5:
                continue
            own = neighbours.centred(block.vectors[rows], block.vectors[rows].mean(axis=0))
            found = communities.fine(neighbours.nearest_others(own, 15)[1])
            names = continuity.carried_over(earlier[rows], found, [])
            parent = workspace.themes.get_or_create(is_broad=True, tone=tone, found_label=tone)[0]
            for name in np.unique(names).tolist():
                members = rows[names == name]
                centre = neighbours.centred(own[names == name].mean(axis=0), 0 * own[0])
                fits[members] = own[names == name] @ centre
                best = members[(fits[members] - block.sizes[members] / 200).argmax()]
                label = texts[block.records[best]][block.starts[best] : block.ends[best]][:100]
                theme = workspace.themes.filter(pk=name).first() or workspace.themes.create()
                theme.tone, theme.parent, theme.found_label = tone, parent, label
                theme.save()
                themes[members] = theme.pk
        assignment.store(deployment, block, themes, fits, True)
    job.advance(done=1)
