"""A loopback server that speaks the OpenAI protocol, with each real service's caps and habits.

Its vectors are hashed bags of tokens, so only texts that share words are close.
"""

import base64
import json
import threading
import time
import zlib
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qs, urlsplit

import numpy as np

from search.encoders.providers import Provider

KEY = "sk-not-a-real-key-31415"
POISON = "unspeakable"
# Inputs, tokens an input, tokens a request.
CAPS = {
    "openai": (2048, 8192, 300_000),
    "azure": (2048, 8192, 300_000),
    "gemini": (100, 2048, 20_000),
    "ollama": (10**9, 256, 10**9),
}


class Refusal(Exception):
    def __init__(self, status, message="", code=None, kind=None, **headers):
        self.status, self.message, self.code, self.headers = status, message, code, headers
        self.kind = kind


class Service:
    def __init__(self, kind, tokenizer):
        self.kind, self.tokenizer = kind, tokenizer
        self.width, self.weights, self.key, self.delay = 256, 0, KEY, 0
        self.faults = []  # Each answers one request.
        self.lasting_fault = None
        self.tokens_a_minute, self.tokens_this_minute = 10**9, 0
        self.requests, self.broken_rules, self.tokens = [], [], 0
        service = self

        class Handler(BaseHTTPRequestHandler):
            def do_POST(self):
                service.handle(self)

            def log_message(self, *_):
                pass

        self.server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        self.server.handle_error = lambda *_: None  # A client that has timed out hangs up.
        self.url = f"http://127.0.0.1:{self.server.server_port}"
        if kind != "azure":
            self.url += "/v1"
        threading.Thread(target=self.server.serve_forever, args=[0.02], daemon=True).start()

    @property
    def provider(self):
        return Provider(self.kind, self.kind, self.url, KEY)

    @property
    def inputs(self):
        return [text for body in self.requests for text in body["input"]]

    def close(self):
        self.server.shutdown()
        self.server.server_close()

    def handle(self, request):
        body = json.loads(request.rfile.read(int(request.headers["Content-Length"])))
        self.requests.append(body)
        time.sleep(self.delay)
        try:
            if fault := self.faults.pop(0) if self.faults else self.lasting_fault:
                raise fault
            self.admit(request, body)
            status, answer, headers = 200, self.answer(body), {}
        except Refusal as refusal:
            error = {"message": refusal.message, "code": refusal.code, "type": refusal.kind}
            status, answer, headers = refusal.status, {"error": error}, refusal.headers
        content = json.dumps(answer).encode()
        request.send_response(status)
        headers |= {"Content_Type": "application/json", "Content_Length": len(content)}
        for name, value in headers.items():
            request.send_header(name.replace("_", "-"), str(value))
        request.end_headers()
        request.wfile.write(content)

    def admit(self, request, body):
        address = urlsplit(request.path)
        if self.kind == "azure":
            key, path = (
                request.headers["api-key"],
                f"/openai/deployments/{body['model']}/embeddings",
            )
            self.require("api-version" in parse_qs(address.query), "api-version")
        else:
            key, path = request.headers["Authorization"].removeprefix("Bearer "), "/v1/embeddings"
        if key != self.key:
            status = 400 if self.kind == "gemini" else 401
            raise Refusal(status, f"Incorrect API key provided: {key}")
        if address.path != path or body["model"] == "missing":
            raise Refusal(404, "No such model")

    def require(self, condition, rule):
        if not condition:
            self.broken_rules.append(rule)
            raise Refusal(400, rule)

    def answer(self, body):
        texts, (inputs, each, together) = body["input"], CAPS[self.kind]
        rows = [e.ids for e in self.tokenizer.encode_batch(texts, add_special_tokens=False)]
        if self.kind == "ollama":
            rows = [row[:each] for row in rows]
        tokens = sum(map(len, rows))
        self.require(0 < len(texts) <= inputs, "inputs")
        self.require(all(texts), "empty string")
        self.require(max(map(len, rows)) <= each, "tokens an input")
        self.require(tokens <= together, "tokens a request")
        if "dimensions" in body and "ada" in body["model"]:
            raise Refusal(400, "This model does not support specifying dimensions.")
        if poisoned := [text for text in texts if POISON in text]:
            raise Refusal(400, f"Invalid input: {poisoned[0]}")
        self.take_from_quota(tokens)
        self.tokens += tokens
        data = [self.item(index, row, body) for index, row in enumerate(rows)]
        if self.kind == "gemini":
            del data[0]["index"]
            return {"object": "list", "data": data}
        return {"object": "list", "data": data[::-1], "usage": {"prompt_tokens": tokens}}

    def next_minute(self, *_):
        self.tokens_this_minute = 0

    def take_from_quota(self, tokens):
        """Only OpenAI's message tells a request that is too large from one that is too soon."""
        limit, used = self.tokens_a_minute, self.tokens_this_minute
        if used + tokens <= limit:
            self.tokens_this_minute += tokens
            return
        if self.kind != "openai":
            message = "You exceeded your current quota."
        elif tokens > limit:
            message = f"Request too large on tokens per min (TPM): Limit {limit}, "
            message += f"Requested {tokens}."
        else:
            message = f"Rate limit reached on tokens per min (TPM): Limit {limit}, "
            message += f"Used {used}, Requested {tokens}."
        # The header spares tests the seconds that the SDK's own retries take.
        raise Refusal(429, message, "rate_limit_exceeded", x_should_retry="false")

    def vector(self, ids, dimensions=None):
        width = dimensions or self.width
        places = [zlib.crc32(f"{self.weights} {token}".encode()) % width for token in ids]
        return np.bincount(places, minlength=width).astype("<f4") + np.float32(0.01)

    def item(self, index, ids, body):
        vector = self.vector(ids, body.get("dimensions"))
        packed = body.get("encoding_format") == "base64" and self.kind != "ollama"
        embedding = base64.b64encode(vector.tobytes()).decode() if packed else vector.tolist()
        return {"object": "embedding", "index": index, "embedding": embedding}
