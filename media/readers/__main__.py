"""Works through a list of files in a process of its own, which a bad one may well crash."""

import json
import sys
from functools import cache
from pathlib import Path
from typing import Any

from jobs import processes
from media.readers import pictures, speech

reader = cache(pictures.TextReader)
transcriber = cache(speech.Transcriber)
eye = cache(pictures.Eye)


def main(folder: Path) -> None:
    processes.become_child()
    errands = json.loads((folder / "errands.json").read_text())
    for errand in errands:  # A model that cannot be loaded is no fault of a file's.
        if errand["speech"]:
            transcriber(Path(errand["speech"]))
        if errand["ocr"]:
            reader()
        for model in errand["eyes"].values():
            eye(Path(model))
    processes.report(ready=True)
    for errand in errands:
        try:
            processes.report(**_read(errand))
        except speech.Unreadable as reason:
            processes.report(error=str(reason))
        except Exception as error:
            processes.report(error=f"It could not be read ({type(error).__name__}).")


def _read(errand: dict[str, Any]) -> dict[str, Any]:
    path = Path(errand["path"])
    if errand["speech"]:
        samples = speech.decode(path, errand["content_type"])
        text, moments = transcriber(Path(errand["speech"])).transcribe(samples)
        return {"text": text, "moments": moments, "seconds": len(samples) / speech.RATE}
    vectors = {pk: eye(Path(model)).picture(path).tolist() for pk, model in errand["eyes"].items()}
    return {"vectors": vectors} | ({"text": reader().read(path)} if errand["ocr"] else {})


if __name__ == "__main__":
    main(Path(sys.argv[1]))
