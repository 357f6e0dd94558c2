from typing import Any

from django import forms

from feedback import limits
from feedback.models import Feedback


class RecordForm(forms.ModelForm[Feedback]):
    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.fields["text"].required = not (self.instance.pk and self.instance.attachments.exists())

    def clean_text(self) -> str:
        # Browsers send every line break as CRLF, which is not an edit.
        text: str = self.cleaned_data["text"].replace("\r\n", "\n")
        stored = self.instance.text
        return stored if text == stored.replace("\r\n", "\n").strip() else text

    def clean_metadata(self) -> dict[str, Any]:
        return limits.clean_metadata(self.cleaned_data["metadata"] or {})

    def clean(self) -> None:
        values = self.cleaned_data
        workspace = values.get("workspace")
        edited = Feedback(
            pk=self.instance.pk,
            workspace_id=workspace.pk if workspace else self.instance.workspace_id,
            source=values.get("source", ""),
            external_id=values.get("external_id", ""),
        )
        if edited.clashes():
            self.add_error("external_id", "Another record has this source and external ID.")


class EditForm(RecordForm):
    class Meta:
        model = Feedback
        fields = ["text", "category", "rating", "submitted_at", "language", "source", "external_id"]
        labels = {"submitted_at": "Date", "external_id": "ID at the source"}
        widgets = {
            "text": forms.Textarea({"rows": 6, "dir": "auto"}),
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
