"""Errors, JSON parsing and paging for every API call."""

from bisect import bisect
from collections.abc import Mapping
from itertools import accumulate
from typing import IO, Any, cast

from django.conf import settings
from rest_framework import exceptions, pagination, parsers, serializers
from rest_framework.request import Request

from core.arrays import Ids

# The most characters of records in one answer.
PAGE_CHARACTERS = 10_000_000


def first_error(error: exceptions.ValidationError) -> tuple[str, str]:
    """Return the first invalid field and its message. Pages and commands show only one."""
    name, message = next(iter(cast(dict[str, Any], error.detail).items()))
    while not isinstance(message, str):
        message = next(iter(message.values() if isinstance(message, dict) else message))
    return name, message


class TooLarge(exceptions.APIException):
    status_code = 413


class Conflict(exceptions.APIException):
    status_code = 409


class BoundedJSONParser(parsers.JSONParser):
    def parse(
        self,
        stream: IO[Any],
        media_type: str | None = None,
        parser_context: Mapping[str, Any] | None = None,
    ) -> Any:
        try:
            return super().parse(stream, media_type, {"encoding": "utf-8-sig"})
        except RecursionError:
            raise exceptions.ValidationError({"body": ["The JSON is nested too deeply."]}) from None
        except exceptions.ParseError as error:
            raise exceptions.ValidationError({"body": [error.detail]}) from None


def json_body(request: Request) -> Any:
    """Return the request's parsed JSON, or refuse a body that is over the size limit."""
    limit = settings.DATA_UPLOAD_MAX_MEMORY_SIZE
    if int(request.META.get("CONTENT_LENGTH") or 0) > limit:
        raise TooLarge({"body": [f"A request may be at most {limit // 2**20} MiB."]})
    return request.data


class Pages(pagination.CursorPagination):
    """Pages a list by cursor, which costs the same at any depth and skips no arriving record."""

    ordering = "-id"
    page_size = 100
    page_size_query_param = "page_size"
    max_page_size = 1000

    def paginate_queryset(
        self, queryset: Any, request: Request, view: Any = None
    ) -> list[Any] | None:
        """Return one page, which long rows end early.

        A view's `row_size` gives a row's characters.
        """
        if size := getattr(view, "row_size", None):
            sizes = queryset.values("pk", str(self.ordering).lstrip("-"), row_size=size)
            rows: list[Any] = super().paginate_queryset(sizes, request, view) or []
            in_order = reversed(rows) if self.cursor and self.cursor.reverse else rows
            totals = accumulate(row["row_size"] for row in in_order)
            fitting = sum(total <= PAGE_CHARACTERS for total in totals)
            self.max_page_size = self.page_size = max(fitting, 1)
        return super().paginate_queryset(queryset, request, view)

    def around(self, records: Ids, request: Request) -> Ids:
        """Return those of some rising ids that the page at the request's cursor may need."""
        offset, is_reversed, position = self.decode_cursor(request) or (0, False, None)
        # With some to spare, since a page that is cut short by a deletion would seem the last.
        reach = offset + 2 * (self.get_page_size(request) or 0) + self.page_size
        if position is None:
            return records[:reach] if is_reversed else records[-reach:]
        place = bisect(records, int(position))
        return records[max(place - reach, 0) : place + reach]

    def decode_cursor(self, request: Request) -> pagination.Cursor | None:
        try:
            cursor = super().decode_cursor(request)
            if cursor and cursor.position is not None:
                int(cursor.position)
        except (exceptions.NotFound, ValueError):
            raise exceptions.ValidationError({"cursor": ["Follow a `next` link."]}) from None
        return cursor


def listing(item: type[serializers.Serializer[Any]]) -> type[serializers.Serializer[Any]]:
    """Return a serializer that describes a list that is never paged, for the API's schema."""
    fields = {"results": item(many=True), "next": serializers.URLField(allow_null=True)}
    return type(
        f"{item.__name__.removesuffix('Serializer')}List", (serializers.Serializer,), fields
    )


def validated(serializer: serializers.Serializer[Any]) -> dict[str, Any]:
    """Returns a serializer's validated data, or raises its errors."""
    serializer.is_valid(raise_exception=True)
    return dict(serializer.validated_data)
