import html
import io
import re
from datetime import date, timedelta

from python_calamine import CalamineWorkbook

from insights.models import Mention
from insights.trends.periods import start_of_day
from tests.helpers import store

LAST = date(2024, 6, 30)
# A link to search, and the number that it shows.
LINK = re.compile(r'<a href="(/w/shop/search/\?[^"]*)">([\d,]+)\b')
COUNT = re.compile(r'<h2 class="count">\s*([\d,]+)')


def on(days_before):
    return start_of_day(LAST - timedelta(days_before)) + timedelta(hours=12)


def theme(workspace, label, records, tone="complaint", **fields):
    made = workspace.themes.create(found_label=label, tone=tone, **fields)
    for record in records:
        # Each of a record's themes needs a statement of its own.
        start = record.mentions.count()
        Mention.objects.create(
            feedback=record, theme=made, start=start, end=len(record.text), fit=1
        )
    return made


def daily(workspace, days, each, **fields):
    """Stores so many records a day. The list starts with those of the last day."""
    rows = [
        {"text": f"Remark {day}-{n}", "submitted_at": on(day), **fields}
        for day in range(days)
        for n in range(each)
    ]
    return store(workspace, *rows)


def report(api, **query):
    response = api.get("/api/v1/report/", query)
    assert response.status_code == 200, response.text
    return response.json()


def labels(entries):
    return [each["label"] for each in entries]


def opened_counts(client, addresses):
    """Follows each number on these reports, and returns how many were followed."""
    opened = {}
    for address in addresses:
        page = client.get(f"/w/shop/?{address}")
        assert page.status_code == 200, address
        for href, number in LINK.findall(page.text):
            if href not in opened:
                found = COUNT.search(client.get(html.unescape(href)).text)
                opened[href] = found[1] if found else "0"
            assert opened[href] == number, (address, href)
    return len(opened)


def forms(api, **query):
    """Returns the words of each download."""
    files = [api.get("/api/v1/report/", query | {"format": f}) for f in ["html", "text", "xlsx"]]
    page, text, workbook = (each.getvalue() for each in files)
    book = CalamineWorkbook.from_filelike(io.BytesIO(workbook))
    sheets = [book.get_sheet_by_name(name, load_merged_cells=False) for name in book.sheet_names]
    return [page.decode(), text.decode(), str([sheet.to_python() for sheet in sheets])]
