"""What is timed. A name in braces is filled in afresh for each call, so that no cache can help."""

import random
from collections.abc import Iterator
from datetime import UTC, datetime, timedelta
from itertools import cycle
from pathlib import Path
from urllib.parse import quote

from benchmarks import datasets

PLAIN = "search/?q={query}"
# Each is set beside version 0.2.0, but for the report, which that did not have.
HEADLINE = {
    "Search": PLAIN,
    "Search, new rating filter": "search/?q={query}&rating_max={rating}",
    "Search, new dates": "search/?q={query}&since={day}",
    "Search, new own field": "search/?q={query}&metadata.shop={shop}",
    "Keyword search, common word": "search/?q={word}&mode=keyword",
    "Themes": "themes/",
    "Themes, new rating filter": "themes/?rating_max={rating}",
    "Trends": "trends/",
    "Compare": "trends/compare/?a.until={day}&b.since={day}",
    "Map": "map/",
    "Report": "report/",
}
FILTERS = ["", "rating_max={rating}", "metadata.shop={shop}", "q={query}", "tone=complaint"]
FILTERED_API = """report/ themes/ themes/{theme}/ themes/{theme}/feedback/ topics/ trends/ issues/
    alerts/ suggestions/ map/ feedback/"""
FILTERED_PAGES = """./ search/ themes/ themes/{theme}/ trends/ trends/compare/ alerts/ map/points/
    suggestions/"""
OTHER_API = """feedback/{record}/ feedback/{record}/similar/ feedback/{record}/statements/ status/
    status/failures/ imports/ cleanups/ deployments/ models/ evaluation-sets/ comparisons/
    training-runs/ attachments/ picture-models/ theme-runs/ trend-runs/ suggestion-runs/ events/
    channels/ report-schedules/ privacy/ topics/{topic}/ topics/{topic}/feedback/
    topics/{topic}/questions/ export/?metadata.shop={shop}
    trends/?collapse=true&metadata.shop={shop} themes/?collapse=true report/?by=metadata.shop"""
OTHER_PAGES = """./?days=7 ./?by=metadata.version ./?format=xlsx search/?theme={theme}
    search/?q={query}&collapse=true feedback/{record}/ feedback/{record}/similar/
    feedback/{record}/edit/ add/ field-values/?field=shop privacy/ failures/
    inspect/?q={query} models/ models/add/ topics/ topics/{topic}/
    topics/{topic}/teach/ topics/{topic}/check/ trends/events/ alerts/channels/ map/ training/
    pictures/ ../../jobs/ ../../admin/ ../../admin/feedback/feedback/
    ../../admin/feedback/feedback/?q={word} ../../admin/search/deployment/
    ../../admin/workspaces/workspace/"""
COMMANDS = [
    "search_feedback {query}",
    "search_feedback {query} --rating-max={rating}",
    "report_feedback",
    "export_feedback --output={file} --since={recently}",
    "models list",
]
WORDS = "app easy good service great use time order very price help customer quick"
API, PAGES = "/api/v1/", "/w/default/"


def addresses() -> dict[str, str]:
    """Returns every call that is not a headline one, by name."""
    every = []
    for root, filtered, other in [
        (API, FILTERED_API, OTHER_API),
        (PAGES, FILTERED_PAGES, OTHER_PAGES),
    ]:
        every += [
            f"{root}{path}?{each}".rstrip("?") for path in filtered.split() for each in FILTERS
        ]
        every += [root + path for path in other.split()]
    return {each: each for each in every if each != f"{API}feedback/?q={{query}}"}


def queries(data: Path) -> list[str]:
    """Returns searches of reviews, of hotel reviews and of a bank's topics, shuffled."""
    found = [each.text for each in datasets.fabsa(data)[1] + datasets.oats_hotels(data)[1]]
    found += [text for text, _ in datasets.topic_queries(datasets.banking77(data))]
    return random.Random(0).sample(found, len(found))


def values(
    asked: list[str], size: int, themes: list[int], topic: int
) -> Iterator[dict[str, object]]:
    """Yields what to fill the braces with. Every site gets the same."""
    chance, today = random.Random(0), datetime.now(UTC).date()
    for query, word in zip(cycle(asked), cycle(WORDS.split())):
        yield {
            "query": quote(query),
            "word": word,
            "rating": round(chance.uniform(1, 4), 4),
            "day": today - timedelta(chance.randrange(30, 700)),
            "recently": today - timedelta(2),
            "shop": chance.randrange(1_000),
            "record": chance.randrange(1, size),
            "theme": themes[chance.randrange(10)],
            "topic": topic,
        }
