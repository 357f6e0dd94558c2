"""Voice notes, screenshots and photos through a real server, and text search meanwhile."""

import csv
import io
import random
import tempfile
import time
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from benchmarks import harness
from benchmarks.server import Server

# Model-written: a paraphrase of each clip, and error screens with a search for each.
PARAPHRASES = [
    "how printing is unlike the other crafts on show",
    "it is a fairly recent development",
    "China used carved wooden plates long before the Dutch",
    "block books came right before real printed ones",
    "printing began with metal type in the 1400s",
    "by the way, a specimen of beautiful typesetting",
    "Gutenberg's Bible was the first book made from type",
    "nothing has ever beaten it",
]
SCREENS = {
    "PAY-40217": ("Payment failed", "Your card was declined by the bank.", "transaction refused"),
    "E5031": ("Service unavailable", "Our servers are down for maintenance.", "website outage"),
    "0x80070005": (
        "Access denied",
        "You do not have permission to open this file.",
        "not allowed to view a document",
    ),
    "AUTH_1193": ("Session expired", "Please sign in again to continue.", "keeps logging me out"),
    "UP-7730": ("Upload failed", "The photo is larger than 10 MB.", "image too big to send"),
}
# With the threshold; without it; and without it, among the attachments alone.
LOOSENESS: list[dict[str, object]] = [
    {},
    {"min_similarity": -1},
    {"min_similarity": -1, "source": "attachments"},
]
MODELS = ["microsoft/resnet-50", "google/siglip-base-patch16-224"]


def main() -> None:
    parser = harness.parser(__doc__)
    parser.add_argument(
        "--models", nargs="*", default=MODELS, help="for pictures, besides the default"
    )
    arguments = parser.parse_args()
    clips, photos = (sorted(arguments.data.glob(each)) for each in ["speech/*.wav", "photos/*.jpg"])
    with tempfile.TemporaryDirectory() as folder, Server(Path(folder), role="admin") as server:
        server.send("POST", "feedback/", [{"text": text} for text in _sample()])
        _settle(server)
        time.sleep(15)  # Its first themes are being found.
        idle = [_paced(server, number) for number in range(100)]
        files = [path.read_bytes() for path in clips] + [_screen(code) for code in SCREENS]
        started = time.monotonic()
        stored = [
            server.post_file("attachments/", content)["results"][0]["attachment"]["id"]
            for content in files + [path.read_bytes() for path in photos]
        ]
        busy = _settle(server)
        print(
            f"{len(stored)} files read in {time.monotonic() - started:.0f} s. Text search, p95:",
            end=" ",
        )
        print(f"{np.percentile(idle, 95):.0f} ms idle, {np.percentile(busy, 95):.0f} ms meanwhile")

        searches = {
            "clips by paraphrase": zip(PARAPHRASES, stored, strict=False),
            "screens by code": zip(SCREENS, stored[len(clips) :], strict=False),
            "screens by meaning": zip(
                (s[2] for s in SCREENS.values()), stored[len(clips) :], strict=False
            ),
        }
        for name, pairs in searches.items():
            firsts = np.array(
                [
                    [
                        [
                            r["attachment"]
                            for r in server.get("search/", q=query, top_k=1, **loose)["results"]
                        ]
                        == [pk]
                        for loose in LOOSENESS
                    ]
                    for query, pk in pairs
                ]
            )
            print(f"{name}: first at each looseness {firsts.sum(0)} of {len(firsts)}")
        for model in [None, *arguments.models]:
            _photos(server, model, dict(zip(stored[len(files) :], photos, strict=True)))


def _photos(server: Server, name: str | None, photos: dict[int, Path]) -> None:
    if name:
        model = f"picture-models/{server.send('POST', 'picture-models/', {'model': name})['id']}/"
        while server.get(model)["pending"]:
            time.sleep(1)
        server.send("POST", model + "activate/")
    chance, first, others, by_words = random.Random(0), 0, 0, 0
    for pk, path in photos.items():
        answer = server.post_file("pictures/search/", _degraded(path, chance))
        first += [hit["attachment"]["id"] for hit in answer["results"][:1]] == [pk]
        others += len(answer["results"][1:])
        if name and "siglip" in name:
            words = path.stem.partition("_")[0].replace("-", " ").lower()
            hits = server.get("pictures/search/", q=f"a photo of {words}")["results"]
            by_words += [hit["attachment"]["id"] for hit in hits[:1]] == [pk]
    print(
        f"{answer['model']}: a copy finds its original first {first} times of {len(photos)},",
        end=" ",
    )
    print(
        f"and {others / len(photos):.1f} others;"
        + (f" words find it first {by_words} times" if by_words else "")
    )


def _degraded(path: Path, chance: random.Random) -> bytes:
    """Up to 15% is cropped from each side, and the rest is halved and saved at quality 40."""
    with Image.open(path) as photo:
        left, top, right, bottom = (chance.uniform(0.03, 0.15) * side for side in photo.size * 2)
        cropped = photo.crop((left, top, photo.width - right, photo.height - bottom))
    cropped.reduce(2).save(buffer := io.BytesIO(), "jpeg", quality=40)
    return buffer.getvalue()


def _screen(code: str) -> bytes:
    image = Image.new("RGB", (750, 1334), "#dfe3ea")
    draw, (title, message, _) = ImageDraw.Draw(image), SCREENS[code]
    draw.rounded_rectangle((40, 480, 710, 850), 24, "white")
    for top, size, text in [
        (20, 26, "9:41"),
        (530, 40, title),
        (620, 26, message),
        (680, 24, f"Error code: {code}"),
        (780, 32, "OK"),
    ]:
        draw.text((375, top), text, "#222", ImageFont.load_default(size), "mt")
    image.save(buffer := io.BytesIO(), "png")
    return buffer.getvalue()


def _sample() -> list[str]:
    with (Path(__file__).parent.parent / "feedback/data/sample_reviews.csv").open() as file:
        return [row["text"] for row in csv.DictReader(file)]


def _settle(server: Server) -> list[float]:
    times: list[float] = []
    while server.get("status/")["pending"]:
        times.append(_paced(server, len(times)))
    return times


def _paced(server: Server, number: int) -> float:
    time.sleep(0.05)
    return 1000 * harness.seconds(lambda: server.get("search/", q=f"late parcel {number}"))


if __name__ == "__main__":
    main()
