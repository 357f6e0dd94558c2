"""The form on which a person sees how a file was understood, and corrects it."""

from dataclasses import replace
from itertools import islice
from typing import Any
from zoneinfo import available_timezones

from django import forms
from django.conf import settings

from feedback import limits
from feedback.importing import dates
from feedback.importing.entries import Entry, Reader, Rejected
from feedback.importing.plan import Choices, Role
from feedback.importing.planner import Draft

ENCODINGS = {
    "utf-8": "Unicode (UTF-8)",
    "utf-16": "Unicode (UTF-16)",
    "cp1252": "Western European",
    "mac-roman": "Western European (Mac)",
    "cp1250": "Central European",
    "cp1251": "Cyrillic",
    "cp1253": "Greek",
    "cp1254": "Turkish",
    "cp1255": "Hebrew",
    "cp1256": "Arabic",
    "cp932": "Japanese",
    "gb18030": "Chinese, simplified",
    "big5": "Chinese, traditional",
    "cp949": "Korean",
}
DATE_ORDERS = [
    ("", "Work it out from the file"),
    (dates.DAY, "Day first: 03/04 is 3 April"),
    (dates.MONTH, "Month first: 03/04 is 4 March"),
]
RECORDS_SHOWN = 5


class PreviewForm(forms.Form):
    date_order = forms.ChoiceField(label="Order of dates", choices=DATE_ORDERS, required=False)
    time_zone = forms.ChoiceField(label="Time zone of dates that name none", required=False)
    source = forms.CharField(label="Source (optional)", max_length=limits.LABEL, required=False)
    sheet = forms.ChoiceField(required=False)
    encoding = forms.ChoiceField(label="Characters", required=False)

    def __init__(self, draft: Draft, choices: Choices, data: Any = None) -> None:
        table, plan = draft.table, draft.plan
        initial = {
            "date_order": choices.date_order,
            "time_zone": plan.time_zone or settings.TIME_ZONE,
            "source": plan.source if plan.source_is_remembered else choices.source,
            "sheet": table.sheets[0] if table.sheets else "",
            "encoding": choices.encoding,
        }
        super().__init__(data, initial=initial)
        self.draft = draft
        self.earlier = choices
        self.reader = Reader(table, plan)
        found = ENCODINGS.get(table.encoding.removesuffix("-sig"), table.encoding)
        has_dates = bool(plan.column(Role.DATE))
        self._offer(
            "encoding", bool(table.encoding), [("", f"Detected: {found}"), *ENCODINGS.items()]
        )
        self._offer("sheet", len(table.sheets) > 1, [(name, name) for name in table.sheets])
        self._offer(
            "time_zone", has_dates, [(zone, zone) for zone in sorted(available_timezones())]
        )
        self._offer("date_order", has_dates, DATE_ORDERS)
        own = [Role.RECORD, Role.BUNDLE]
        roles = [(r.value, r.label) for r in Role if table.layout.verbatim or r not in own]
        for number, column in enumerate(table.columns):
            self.fields[f"role{number}"] = forms.ChoiceField(
                label=column.name, choices=roles, initial=plan.roles[column.name]
            )

    def _offer(self, name: str, applies: bool, choices: list[tuple[str, str]]) -> None:
        if applies:
            self.fields[name].choices = choices  # type: ignore[attr-defined]
        else:
            del self.fields[name]

    def settings(self) -> list[forms.BoundField]:
        return [field for field in self if not field.name.startswith("role")]

    def columns(self) -> list[tuple[forms.BoundField, list[str]]]:
        return [
            (self[f"role{number}"], self._examples(column.name))
            for number, column in enumerate(self.draft.table.columns)
        ]

    def _examples(self, column: str) -> list[str]:
        cells = (self.reader.readable(row, column) for row in self.draft.sample[:200])
        examples: list[str] = []
        for cell in filter(None, cells):
            if cell not in examples:
                examples.append(cell)
            if len(examples) == 2:
                break
        return examples

    def choices(self) -> Choices:
        given, plan = self.cleaned_data, self.draft.plan
        settings = {field.name: given[field.name] for field in self.settings()}
        had_source = self.initial["source"] or self.earlier.forgets_source
        settings["forgets_source"] = bool(had_source and not given["source"])
        # Only a typed source switches off the check for unrelated ids.
        if plan.source_is_remembered and given["source"] == plan.source:
            settings["source"] = ""
        is_read_anew = {"sheet", "encoding"} & {*self.changed_data}
        is_corrected = any(name.startswith("role") for name in self.changed_data)
        if is_read_anew and not (is_corrected or self.earlier.roles):
            return Choices(**settings)  # Names that can now be read make for better proposals.
        columns = [column.name for column in self.draft.table.columns]
        roles = {name: given[f"role{number}"] for number, name in enumerate(columns)}
        in_order = {name: roles[name] for name in plan.roles}
        return Choices(plan.roles_to_remember(in_order), columns=columns, **settings)


def first_outcomes(draft: Draft, choices: Choices) -> dict[str, Any]:
    order = draft.date_order(choices)
    reader = Reader(draft.table, replace(draft.plan, date_order=order or dates.DAY))
    outcomes = [outcome for row in draft.sample for outcome in reader.read(row)]
    entries = (outcome.fields for outcome in outcomes if isinstance(outcome, Entry))
    return {
        "records": list(islice(entries, RECORDS_SHOWN)),
        "rejections": [outcome for outcome in outcomes if isinstance(outcome, Rejected)],
        "unclear_date": "" if order else next(iter(draft.date_order_detector().examples.values())),
    }
