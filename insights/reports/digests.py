"""The report as it is sent by e-mail or to a chat channel, with personal data masked."""

from collections.abc import Mapping
from dataclasses import dataclass
from datetime import date

from django.http import QueryDict
from django.template.loader import render_to_string

from insights.reports import contents, layout, outline
from insights.reports.spans import Span
from workspaces.models import Workspace


@dataclass(frozen=True)
class Digest:
    subject: str
    text: str
    chat: str  # In Slack's markup.
    html: str  # The body of an e-mail.
    page: str  # The whole report as one file.


def compose(
    workspace: Workspace, parameters: Mapping[str, str], first: date, last: date, site: str
) -> Digest:
    """Returns the report of these days. `parameters` are filters, as the API takes them."""
    query = QueryDict(mutable=True)
    query.update({**parameters, **Span(first, last).filters, "days": "", "format": ""})
    report = contents.build(workspace, query, site, masks=True)
    mail = {"report": report, "blocks": outline.blocks(report)}
    return Digest(
        subject=report.title,
        text=outline.as_text(report),
        chat=outline.as_chat(report),
        html=render_to_string("reports/mail.html", mail),
        page=layout.standalone(report),
    )
