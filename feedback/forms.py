"""The forms that edit a record and take pasted feedback."""

import json
from datetime import datetime
from typing import Any

from django import forms
from django.core.exceptions import ValidationError
from django.utils import timezone
from django.utils.text import Truncator

from feedback import limits
from feedback.models import Feedback, form_digest


class RecordForm(forms.ModelForm[Feedback]):
    """Edits a record. It saves only the changed fields, so two people can edit at once."""

    # A hash of each field as it was when the form was opened.
    seen = forms.JSONField(widget=forms.HiddenInput, required=False)

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.fields["text"].required = not (self.instance.pk and self.instance.attachments.exists())
        names = [name for name in self.fields if name not in ("seen", "workspace")]
        self._stored = {name: getattr(self.instance, name) for name in names}
        self.initial["seen"] = {name: form_digest(value) for name, value in self._stored.items()}
        self.edits: dict[str, Any] = {}

    def clean_text(self) -> str:
        return str(self.cleaned_data["text"].replace("\r\n", "\n"))

    def clean_quoted_text(self) -> str:
        return str(self.cleaned_data["quoted_text"].replace("\r\n", "\n"))

    def clean_metadata(self) -> dict[str, Any]:
        return limits.clean_metadata(self.cleaned_data["metadata"] or {})

    def clean(self) -> None:
        values = self.cleaned_data
        if self.instance.pk:
            self._merge()
        workspace = values.get("workspace")
        edited = Feedback(
            pk=self.instance.pk,
            workspace_id=workspace.pk if workspace else self.instance.workspace_id,
            source=values.get("source", ""),
            external_id=values.get("external_id", ""),
        )
        if edited.clashes():
            self.add_error("external_id", "Another record has this source and external ID.")

    def _merge(self) -> None:
        values, now = self.cleaned_data, self.initial["seen"]
        seen = now | (values["seen"] if isinstance(values.get("seen"), dict) else {})
        for name in [name for name in now if name in values]:
            is_sent = name in self.data or "seen" in self.data
            if not is_sent or form_digest(values[name]) in (seen[name], now[name]):
                values[name] = self._stored[name]
            elif seen[name] == now[name]:
                self.edits[name] = values[name]
            else:
                self.add_error(name, _conflict(self._stored[name]))
                # Now that it has been seen, saving again replaces it.
                self.data = self.data.copy()  # type: ignore[attr-defined]
                seen[name] = now[name]
                self.data["seen"] = json.dumps(seen)


def _conflict(theirs: Any) -> ValidationError:
    if isinstance(theirs, datetime):
        theirs = f"{timezone.localtime(theirs):%Y-%m-%d %H:%M}"
    shown = "nothing" if theirs in ("", None) else f"“{Truncator(str(theirs)).chars(2_000)}”"
    return ValidationError(
        f"Not saved yet: someone else has meanwhile changed this to {shown}. "
        "Save again to replace theirs with yours."
    )


class EditForm(RecordForm):
    class Meta:
        model = Feedback
        fields = ["text", "quoted_text", "category", "rating", "submitted_at", "language"]
        fields += ["source", "external_id"]
        labels = {
            "quoted_text": "Quoted mail and signature (not searched)",
            "submitted_at": "Date",
            "external_id": "ID at the source",
        }
        widgets = {
            "text": forms.Textarea({"rows": 6, "dir": "auto"}),
            "quoted_text": forms.Textarea({"rows": 3, "dir": "auto"}),
            "submitted_at": forms.DateTimeInput(
                {"type": "datetime-local", "step": 1}, "%Y-%m-%dT%H:%M:%S"
            ),
        }


class PasteForm(forms.Form):
    text = forms.CharField(label="Feedback", widget=forms.Textarea({"rows": 5, "dir": "auto"}))
    split = forms.ChoiceField(
        label="This is",
        choices=[
            ("lines", "One piece of feedback a line"),
            ("whole", "A single piece of feedback"),
        ],
    )
    source = forms.CharField(label="Source (optional)", max_length=limits.LABEL, required=False)

    def clean(self) -> None:
        text = self.cleaned_data.get("text", "").replace("\r\n", "\n")
        pieces = text.split("\n") if self.cleaned_data.get("split") == "lines" else [text]
        self.texts = [piece.strip() for piece in pieces if piece.strip()]
        if len(self.texts) > limits.RECORDS_PER_CALL:
            self.add_error("text", f"Over {limits.RECORDS_PER_CALL:,} lines need to be a file.")
        elif any(len(piece) > limits.TEXT for piece in self.texts):
            self.add_error("text", f"A text may have at most {limits.TEXT:,} characters.")
