"""Pictures and recordings that are made on the spot."""

import io
import subprocess
import wave

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from tests.helpers import program

RATE = 22_050


def saved(image, kind="png", **options):
    image.save(buffer := io.BytesIO(), kind, **options)
    return buffer.getvalue()


def shapes(seed=0):
    chance, image = np.random.default_rng(seed), Image.new("RGB", (320, 240), "white")
    for _ in range(12):
        x, y, size = chance.integers([300, 220, 90]).tolist()
        draw = [ImageDraw.Draw(image).ellipse, ImageDraw.Draw(image).rectangle][seed % 2]
        draw([x, y, x + size + 20, y + size + 20], tuple(chance.integers(255, size=3).tolist()))
    return image


def picture(seed=0):
    return saved(shapes(seed))


def screenshot(text):
    image = Image.new("RGB", (720, 400), "#f2f4f8")
    ImageDraw.Draw(image).text((40, 120), text, "#222", ImageFont.load_default(26), spacing=14)
    return saved(image)


def speech(text):
    command = [program("espeak-ng"), "--stdout", "-v", "en-us", "-s", "140", text]
    return np.frombuffer(
        subprocess.run(command, capture_output=True, check=True).stdout[44:], "<i2"
    )


def wav(*parts):
    """Each part is samples, or a number of seconds of silence."""
    with wave.open(buffer := io.BytesIO(), "wb") as file:
        file.setparams((1, 2, RATE, 0, "NONE", ""))
        for part in parts:
            file.writeframes(
                bytes(2 * RATE * part) if isinstance(part, int) else part.astype("<i2").tobytes()
            )
    return buffer.getvalue()


def encoded(samples, container, codec, **tags):
    import av

    with av.open(buffer := io.BytesIO(), "w", container) as output:
        output.metadata.update(tags)
        stream = output.add_stream(codec, 48_000, layout="mono")
        frame = av.AudioFrame.from_ndarray(samples[None].copy(), "s16", "mono")
        frame.sample_rate = RATE
        output.mux([*stream.encode(frame), *stream.encode(None)])
    return buffer.getvalue()
