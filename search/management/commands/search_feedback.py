import textwrap
from typing import Any

from django.core.management.base import CommandParser
from rest_framework.renderers import JSONRenderer

from search.query import retrieval
from search.query.options import Answer, Match, Result
from search.serializers import AnswerSerializer, OptionsSerializer, QuerySerializer
from workspaces.management.base import WorkspaceCommand, add_options, parsed, printable


class Command(WorkspaceCommand):
    help = "Search a workspace's feedback by meaning."

    def add_arguments(self, parser: CommandParser) -> None:
        super().add_arguments(parser)
        parser.add_argument("q", metavar="QUERY")
        add_options(parser, OptionsSerializer())
        parser.add_argument("--json", action="store_true", help="print what the API returns")

    def handle(self, *, workspace: str, json: bool, **options: Any) -> None:
        query = parsed(QuerySerializer, options)
        text = query.validated_data["q"]
        answer = retrieval.search(self.workspace_to_read(workspace), text, query.options())
        if json:
            self.say(JSONRenderer().render(AnswerSerializer(answer).data).decode())
        else:
            self.show(answer)

    def show(self, answer: Answer) -> None:
        if answer.notice:
            self.say(answer.notice)
        if answer.results:
            about = "about " * answer.count_is_estimate
            self.say(f"Showing {len(answer.results):,} of {about}{answer.count:,}.")
        else:
            self.say("Nothing relevant found." + " Nearest misses:" * bool(answer.nearest_misses))
        for result in answer.results or answer.nearest_misses:
            self.say(_line(result))
        if answer.pending:
            self.say(f"Not searchable yet: {answer.pending:,}. `embedsite serve` embeds them.")


def _line(result: Result) -> str:
    start, end = result.span
    similarity = "    " if result.similarity is None else f"{result.similarity:.2f}"
    marker = " [keyword]" if result.match is Match.KEYWORD else ""
    passage = printable(textwrap.shorten(result.record.full_text[start:end], 600))
    return f"{similarity}  #{result.record.pk:<7} {passage}{marker}"
