"""Reads a list of files in a process of its own, since a bad file may crash it."""

import json
import sys
from functools import cache
from pathlib import Path
from typing import Any

from jobs import processes
from media.readers import pictures, speech

text_reader = cache(pictures.TextReader)
transcriber = cache(speech.Transcriber)
image_encoder = cache(pictures.ImageEncoder)


def main(folder: Path) -> None:
    processes.become_child()
    requests = json.loads((folder / "requests.json").read_bytes())
    for request in requests:  # Loaded first, so that a model's failure is not blamed on a file.
        if request["speech"]:
            transcriber(Path(request["speech"]))
        if request["ocr"]:
            text_reader()
        for model in request["image_models"].values():
            image_encoder(Path(model))
    processes.report(ready=True)
    for request in requests:
        try:
            processes.report(**_read(request))
        except speech.Unreadable as reason:
            processes.report(error=str(reason))
        except Exception as error:
            processes.report(error=f"It could not be read ({type(error).__name__}).")


def _read(request: dict[str, Any]) -> dict[str, Any]:
    """Returns the file's vectors, and the values for its attachment's fields."""
    path = Path(request["path"])
    if request["speech"]:
        samples = speech.decode(path, request["content_type"])
        text, moments = transcriber(Path(request["speech"])).transcribe(samples)
        return {"text": text, "moments": moments, "seconds": len(samples) / speech.RATE}
    vectors = {
        pk: image_encoder(Path(model)).picture(path).tolist()
        for pk, model in request["image_models"].items()
    }
    result: dict[str, Any] = {"vectors": vectors}
    if request["ocr"]:
        result["text"], is_complete = text_reader().read(path)
        if not is_complete:  # A warning, not a failure: the rest is still searched.
            result |= {"state": "done", "error": pictures.UNREAD_TEXT}
    return result


if __name__ == "__main__":
    main(Path(sys.argv[1]))
