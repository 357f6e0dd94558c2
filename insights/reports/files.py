"""The report as a file, in each of its formats."""

import io
from collections.abc import Callable

from django.http import FileResponse
from django.utils import timezone
from rest_framework.renderers import JSONRenderer

from insights.reports import layout, outline, workbook
from insights.reports.contents import Report
from insights.reports.serializers import ReportSerializer
from search.web import exports

# Each format's writer, file name ending and content type.
FORMATS: dict[str, tuple[Callable[[Report], bytes], str, str]] = {
    "json": (
        lambda report: JSONRenderer().render(ReportSerializer(report).data),
        "json",
        "application/json",
    ),
    "text": (lambda report: outline.as_text(report).encode(), "txt", "text/plain; charset=utf-8"),
    "html": (lambda report: layout.standalone(report).encode(), "html", "text/html; charset=utf-8"),
    "xlsx": (workbook.write, "xlsx", exports.FORMATS["xlsx"]),
}


def write(report: Report, format: str) -> bytes:
    return FORMATS[format][0](report)


def download(report: Report, format: str) -> FileResponse:
    _, ending, content_type = FORMATS[format]
    last = report.period.until if report.period else timezone.localdate()
    return FileResponse(
        io.BytesIO(write(report, format)),
        as_attachment=True,
        filename=f"{report.workspace.slug}-report-{last}.{ending}",
        content_type=content_type,
    )
