"""Transcribes a recording with Whisper, half a minute at a time."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from search.encoders import devices, stock

RATE = 16_000
FRAME = RATE // 50
MAX_MINUTES = 90
WINDOW = 30 * RATE
# Whisper invents words for silence. These catch that, and steady noise, before it is asked.
SILENCE_LEVEL = 10  # Of 32,767.
MIN_DYNAMIC_RANGE = 2.0
NO_SPEECH_THRESHOLD = 0.6

Samples = NDArray[np.int16]


class Unreadable(Exception):
    """The recording cannot be read. The message is fit to show to a person."""


def decode(path: Path, content_type: str) -> Samples:
    import av

    # The format is named, so that a file cannot pose as a playlist that leads to other files.
    kind = {"mpeg": "mp3"}.get(kind := content_type.removeprefix("audio/"), kind)
    resampler, parts, length = av.AudioResampler("s16", "mono", RATE), [], 0
    try:
        with (
            path.open("rb") as file,
            av.open(file, format=kind, metadata_errors="ignore") as container,
        ):
            for frame in container.decode(audio=0):
                frame.pts = None
                for piece in resampler.resample(frame):
                    parts.append(piece.to_ndarray()[0])
                    length += len(parts[-1])
                if length > MAX_MINUTES * 60 * RATE:
                    raise Unreadable(f"The recording is over {MAX_MINUTES} minutes long.")
        return np.concatenate(parts)
    except (av.FFmpegError, IndexError, ValueError):
        raise Unreadable("The recording is damaged, or has no sound.") from None


class Transcriber:
    def __init__(self, folder: Path) -> None:
        from transformers import WhisperForConditionalGeneration, WhisperProcessor

        stock.silence_transformers()

        def load(device: str) -> Any:
            model: Any = WhisperForConditionalGeneration.from_pretrained(
                folder, **stock.LOAD_OPTIONS
            )
            return model.to(device)

        self._processor: Any = WhisperProcessor.from_pretrained(folder)
        self._runner = devices.CpuFallback(load)

    def transcribe(self, samples: Samples) -> tuple[str, list[tuple[int, float]]]:
        """Returns a paragraph for each window, and the offset and second of each segment."""
        text, moments = "", []
        for start, window in _windows(samples):
            segments = self._runner.run(partial(self._segments, window))
            for number, (second, words) in enumerate(segments):
                if text:
                    text += " " if number else "\n\n"
                moments.append((len(text), round(start / RATE + second, 1)))
                text += words
        return text, moments

    def _segments(self, window: Samples, model: Any) -> list[tuple[float, str]]:
        import torch

        tokenizer = self._processor.tokenizer
        inputs = self._processor(window / 32768, sampling_rate=RATE, return_tensors="pt")
        features = inputs.input_features.to(model.device)
        with torch.inference_mode():
            encoded = model.get_encoder()(features)
            first = torch.tensor(
                [[model.generation_config.decoder_start_token_id]], device=model.device
            )
            probabilities = (
                model(encoder_outputs=encoded, decoder_input_ids=first).logits[0, 0].softmax(0)
            )
            if (
                probabilities[model.generation_config.no_timestamps_token_id - 1]
                > NO_SPEECH_THRESHOLD
            ):
                return []
            [tokens] = model.generate(
                features, return_timestamps=True, force_unique_generate_call=True
            )
        found = tokenizer.decode(tokens, skip_special_tokens=True, output_offsets=True)
        segments = [(each["timestamp"][0], each["text"].strip()) for each in found["offsets"]]
        # Words after the last timestamp are in the whole text alone.
        timed = "".join(each["text"] for each in found["offsets"])
        if rest := found["text"].removeprefix(timed).strip():
            segments.append((found["offsets"][-1]["timestamp"][1] if timed else 0.0, rest))
        return [(second, words) for second, words in segments if any(map(str.isalnum, words))]


def _windows(samples: Samples) -> Iterator[tuple[int, Samples]]:
    """Yields windows that start with sound and end in a pause, so that no word is cut in two."""
    frames = samples[: len(samples) // FRAME * FRAME].reshape(-1, FRAME)
    loudness = np.abs(frames.clip(-32767)).mean(axis=1, dtype=np.float32)
    start, most = 0, WINDOW // FRAME
    while len(sounding := np.flatnonzero(loudness[start:] > SILENCE_LEVEL)):
        start += max(int(sounding[0]) - 10, 0)
        end = start + most
        if end < len(frames):
            pauses = np.convolve(loudness[end - most // 3 : end], np.ones(15), "valid")
            end += int(pauses.argmin()) + 7 - most // 3
        low, high = np.quantile(loudness[start:end], [0.1, 0.98])
        if high > max(SILENCE_LEVEL, MIN_DYNAMIC_RANGE * low):
            yield start * FRAME, samples[start * FRAME : end * FRAME]
        start = end
