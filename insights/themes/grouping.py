"""Groups a sample's statements into themes, and says which of those should be set aside."""

from collections import Counter
from collections.abc import Mapping, Set
from typing import Any

import numpy as np

from core.arrays import Flags, Ids
from feedback import languages
from insights.algorithms import communities, substance
from insights.algorithms.substance import Judge, Kind
from insights.models import Theme
from insights.themes.lens import POOLS, View
from insights.themes.statements import Statements
from search.index.quantized_index import NO_TONE
from search.query import keywords
from search.statements.tone import COMPLAINT, NEUTRAL, PRAISE, REQUEST, TONES, Tone

# At most so many fine themes are shared among the tones, by size, with most for complaints.
THEMES = 108
SHARES = {COMPLAINT: 1.3, PRAISE: 0.7, REQUEST: 1.0}
MAX_ANCHORS = 10_000
MIN_POOL = 6
# From so many statements of a tone, a theme needs so many records.
MIN_RECORDS = [0, 400, 4_000], [3, 5, 10]
# A theme with fewer complaints than this share is one of questions and remarks.
MIN_COMPLAINTS = 0.4
# A theme stays if the chance that its statements name a subject, and the share of them that have
# one word for it, add up to this.
MIN_SPECIFIC = 0.52
SURE, SURE_PRAISE = 0.65, 0.7
FOREIGN = 0.7
# Copies are spam from the first number if they advertise, and from the second if they are long.
ADVERT_COPIES, COPIES, LONG_COPY, MAX_BURSTS = 5, 50, 8, 10
# That is so many times as often as the usual text.
UNUSUAL = 10
WORDS = 2_000
NO_GROUP = -1


def points(said: Statements, view: View) -> Flags:
    """Returns which statements take part: one of each text that names a subject."""
    firsts: dict[tuple[int, str], int] = {}
    # The sentences of one story stand together, so each such record is a point of its own.
    is_story = said.in_record(~view.is_lead) > 0
    for row in np.flatnonzero(view.is_lead & (view.pools >= 0)).tolist():
        text = str(row) if is_story[row] else substance.gist(said.texts[row])
        firsts.setdefault((int(view.pools[row]), text), row)
    return np.isin(np.arange(len(view.pools)), list(firsts.values()))


def groups(said: Statements, view: View, takes_part: Flags, earlier: Ids, brands: Set[str]) -> Ids:
    """Labels the statements from 0 up, or NO_GROUP. Those with an `earlier` theme start there."""
    found = np.full(len(takes_part), NO_GROUP)
    pools = {number: np.flatnonzero(takes_part & (view.pools == number)) for number in POOLS}
    weights = {
        n: SHARES[n] * len(rows) ** 0.7 for n, rows in pools.items() if len(rows) >= MIN_POOL
    }
    for number, weight in weights.items():
        wanted = max(round(THEMES * weight / sum(weights.values())), 4)
        rows = pools[number][:: 1 + (len(pools[number]) - 1) // MAX_ANCHORS]
        labels = communities.find(view.vectors[rows], wanted, earlier[rows])
        least = int(np.interp(len(rows), *MIN_RECORDS))
        is_core = communities.core(view.vectors[rows], labels, said.records[rows])
        holders = np.unique(np.column_stack([labels, said.records[rows]])[is_core], axis=0)
        stays = is_core & (np.bincount(holders[:, 0], minlength=labels.max() + 1)[labels] >= least)
        if len(rows := rows[stays]):
            labels = np.unique(labels[stays], return_inverse=True)[1]
            words = word_matrix(said.texts[rows].tolist(), brands)
            labels = communities.without_twins(view.vectors[rows], words, labels)
            # Joining more than twins would make a theme of unlike things, so the smallest go.
            is_large = np.isin(labels, np.argsort(-np.bincount(labels), kind="stable")[:wanted])
            found[rows[is_large]] = found.max() + 1 + labels[is_large]
    return found


def word_matrix(texts: list[str], brands: Set[str]) -> Any:
    """Returns a sparse matrix of which text has which of the commonest words for a subject."""
    from scipy import sparse

    ignored = set(keywords.stems(brands))
    stems = [sorted(substance.subject_stems(text) - ignored) for text in texts]
    common = Counter(stem for own in stems for stem in own).most_common(WORDS)
    columns = {stem: column for column, (stem, _) in enumerate(common)}
    cells = [(row, columns[s]) for row, own in enumerate(stems) for s in own if s in columns]
    places = np.array(cells, np.int64).reshape(-1, 2).T
    return sparse.csr_matrix((np.ones(len(cells)), places), (len(texts), WORDS))


def bursts(said: Statements, copies: Mapping[int, int], judge: Judge) -> list[int]:
    """Returns the records whose text was sent over and over as spam, the commonest first."""
    words = np.array([len(text.split()) for text in said.texts])
    firsts = said.firsts()
    records, lengths = said.records[firsts], np.add.reduceat(words, firsts)
    counts = np.array([copies.get(pk, 1) for pk in records.tolist()])
    is_long = lengths >= LONG_COPY
    usual = np.median(counts[is_long]) if is_long.any() else 1
    is_advert = judge.chances(said.vectors)[:, Kind.ADVERT] > 0.5
    advertises = np.add.reduceat(words * is_advert, firsts) >= lengths / 2
    is_spam = advertises & (counts >= max(ADVERT_COPIES, 2 * usual))
    is_spam |= is_long & (counts >= max(COPIES, UNUSUAL * usual))
    return list(records[is_spam][np.argsort(-counts[is_spam])][:MAX_BURSTS].tolist())


def tone(pool: int, members: Statements) -> str:
    """Returns a group's tone, or "" while its records have yet to be split into statements."""
    if (members.tones == NO_TONE).mean() > 0.5:
        return ""
    if pool != COMPLAINT:
        return TONES[pool]
    complains = members.in_record(members.tones == COMPLAINT) > 0
    is_complaint = (members.tones == COMPLAINT) | (complains & (members.tones != NEUTRAL))
    return Tone.COMPLAINT if is_complaint.mean() >= MIN_COMPLAINTS else Tone.NEUTRAL


def aside(members: Statements, judge: Judge, reads_only_english: bool, brands: Set[str]) -> str:
    """Returns why a group of statements should be set aside, or "" if it names a subject."""
    is_foreign = ~np.isin(members.languages, ["", languages.ENGLISH])
    if reads_only_english and is_foreign.mean() >= FOREIGN:
        return Theme.Aside.LANGUAGE
    chances = judge.chances(members.vectors).mean(axis=0)
    if chances[Kind.ADVERT] >= SURE:
        return Theme.Aside.SPAM
    # Among many complaints, a few statements are always misread as praise.
    if (members.tones == PRAISE).all() and members.certainties.mean() < SURE_PRAISE:
        return Theme.Aside.VAGUE
    # What sounds a little like an advert, as talk of prices does, names a subject all the same.
    specific = chances[Kind.SPECIFIC] + chances[Kind.ADVERT]
    if specific + substance.agreement(members.texts.tolist(), brands) >= MIN_SPECIFIC:
        return ""
    return Theme.Aside.NON_ANSWER if chances[Kind.NON_ANSWER] >= SURE else Theme.Aside.VAGUE
