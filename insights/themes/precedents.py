"""The themes that a sample's statements have had until now, from which a refresh starts."""

import numpy as np

from core import ids
from core.arrays import Flags, Ids
from insights.algorithms import communities
from insights.models import Mention
from insights.themes.lens import NO_POOL, View
from insights.themes.sorter import GATHERERS
from insights.themes.statements import Statements

# Of a record that was in a theme as a whole, a statement less like the theme than this leaves it.
MIN_OWN_COSINE = 0.15
COLUMNS = "feedback", "start", "end", "theme", "is_anchor"


def earlier_themes(said: Statements, view: View, kept: set[int]) -> tuple[Ids, Flags]:
    """Returns each statement's theme until now, or 0, and whether it was an anchor.

    A theme keeps only its commonest tone. Where it had a whole record, it keeps the statement that
    is most like the rest.
    """
    mentions = Mention.objects.filter(feedback__in=ids.subquery(np.unique(said.records)))
    mentions = mentions.exclude(theme__found_label__in=GATHERERS)
    spans = np.array(mentions.values_list(*COLUMNS), int).reshape(-1, len(COLUMNS))
    # Each statement belongs to the last mention that starts no later, if that reaches it.
    spans = np.vstack([np.zeros(len(COLUMNS), int), spans[np.lexsort((spans[:, 1], spans[:, 0]))]])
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
    # A story's first sentence stands for it, whichever was put in the theme.
    later = np.flatnonzero(~view.is_lead & (earlier > 0))
    later = later[np.isin(earlier[later], list(kept)) | (earlier[view.leads[later]] == 0)]
    earlier[view.leads[later]] = earlier[later]
    was_anchor = spans[within, 4] > 0
    was_anchor[view.leads[later]] |= was_anchor[later]
    return earlier, was_anchor
