import textwrap
from collections.abc import Iterator
from typing import Any

from django.core.management.base import CommandParser
from rest_framework.renderers import JSONRenderer

from core.commands import add_options, printable, validate_options
from search.query import retrieval
from search.query.options import Answer, Confidence, Match, Result
from search.statements.filters import NAMES
from search.web.serializers import AnswerSerializer, OptionsSerializer, QuerySerializer
from workspaces.management.base import WorkspaceCommand


class Command(WorkspaceCommand):
    help = "Search a workspace's feedback by meaning."

    def add_arguments(self, parser: CommandParser) -> None:
        super().add_arguments(parser)
        parser.add_argument("q", metavar="QUERY")
        add_options(parser, OptionsSerializer())
        parser.add_argument("--json", action="store_true", help="print what the API returns")

    def handle(self, *, workspace: str, json: bool, **options: Any) -> None:
        query = validate_options(QuerySerializer, options)
        text = query.validated_data["q"]
        answer = retrieval.search(self.workspace_to_read(workspace), text, query.options())
        if json:
            self.say(JSONRenderer().render(AnswerSerializer(answer).data).decode())
        else:
            self.show(answer)

    def show(self, answer: Answer) -> None:
        if answer.notice:
            self.say(answer.notice)
        for line in _reading(answer):
            self.say(printable(line))
        if answer.results:
            kinds = f"{answer.clear_count:,} clear, {answer.likely_count:,} likely"
            self.say(f"Showing {len(answer.results):,} of {answer.count:,}: {kinds}.")
        else:
            verdict = "No matches so far." if answer.pending else "Nothing relevant found."
            self.say(f"{verdict} Nearest misses:" if answer.nearest_misses else verdict)
        for result in answer.results or answer.nearest_misses:
            self.say(_line(result))
        if answer.pending:
            self.say(f"Waiting to be embedded: {answer.pending:,}. `embedsite serve` does that.")
        if answer.awaits_splitting:
            self.say("Earlier records have no tones yet. See `embedsite models list`.")


def _reading(answer: Answer) -> Iterator[str]:
    if answer.query.is_rewritten:
        left_out = "".join(f", without {each}" for each in answer.query.left_out)
        yield f"Searched for: {answer.query.subject}{left_out}. --as-typed turns this off."
    counts = [
        f"{name.lower()} {n:,}" for tone, name in NAMES.items() if (n := answer.tones.get(tone))
    ]
    if answer.tone:
        yield f"Only {NAMES[answer.tone].lower()}. --tone any shows the rest."
    if counts:
        yield f"By tone: {', '.join(counts)}."


def _line(result: Result) -> str:
    start, end = result.span
    similarity = "    " if result.similarity is None else f"{result.similarity:.2f}"
    marker = " [keyword]" if result.match is Match.KEYWORD else ""
    if result.confidence is Confidence.LIKELY:
        marker += " [likely]"
    passage = printable(textwrap.shorten(result.record.full_text[start:end], 600))
    return f"{similarity}  #{result.record.pk:<7} {result.tone or '':<9} {passage}{marker}"
