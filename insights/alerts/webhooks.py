"""Posts a message, signed as the Standard Webhooks specification says, to a public address."""

import base64
import hmac
import http.client
import ipaddress
import socket
import ssl
import threading
import time
from contextlib import closing, suppress
from urllib.parse import SplitResult, urlsplit

from django.conf import settings

TIMEOUT_SECONDS = 10
PRIVATE_ADDRESS = (
    "This address is on a private network. The site's operator can allow it with "
    "EMBEDSITE_WEBHOOK_NETWORKS."
)
# These carry an IPv4 address inside, which may be a private one.
TUNNEL_NETWORKS = [
    ipaddress.ip_network(n) for n in ["::/96", "64:ff9b::/32", "2002::/16", "2001::/32"]
]


class Undelivered(Exception):
    """A failed delivery, with a reason that can be shown to users."""


def is_allowed(text: str) -> bool:
    """Tell whether an IP address is public, or in a network that the operator allows."""
    address = ipaddress.ip_address(text)
    address = getattr(address, "ipv4_mapped", None) or address
    if any(address in network for network in settings.WEBHOOK_NETWORKS):
        return True
    is_local = address.is_multicast or getattr(address, "is_site_local", False)
    return (
        address.is_global and not is_local and not any(address in each for each in TUNNEL_NETWORKS)
    )


def parse_url(url: str) -> SplitResult:
    """Validate and split a webhook's URL. Its host name is resolved only when posting."""
    try:
        parts = urlsplit(url)
        is_valid = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
    except ValueError:
        is_valid = False
    if not is_valid or parts.username or not url.isascii() or not url.isprintable() or " " in url:
        raise Undelivered("Give an address like https://example.com/hook, with no user name.")
    with suppress(ValueError):
        if not is_allowed("127.0.0.1" if parts.hostname == "localhost" else parts.hostname or ""):
            raise Undelivered(PRIVATE_ADDRESS)
    return parts


def signature(secret: str, message_id: str, timestamp: str, body: bytes) -> str:
    key = base64.b64decode(secret.removeprefix("whsec_"))
    signed = hmac.digest(key, f"{message_id}.{timestamp}.".encode() + body, "sha256")
    return "v1," + base64.b64encode(signed).decode()


def post(url: str, secret: str, message_id: str, body: bytes) -> None:
    """Post a signed message, with no redirect or proxy, since either could lead anywhere."""
    parts, now = parse_url(url), str(int(time.time()))
    headers = {
        "Host": parts.netloc,
        "Content-Type": "application/json",
        "User-Agent": "Embedsite",
        "webhook-id": message_id,
        "webhook-timestamp": now,
        "webhook-signature": signature(secret, message_id, now, body),
    }
    path = parts.path or "/"
    if parts.query:
        path += f"?{parts.query}"
    try:
        with closing(http.client.HTTPConnection(parts.hostname or "")) as connection:
            connection.sock = _connect(parts)
            # The socket's own limit is for each read, and a server may answer a byte at a time.
            watchdog = threading.Timer(TIMEOUT_SECONDS, _shut_down, [connection.sock])
            watchdog.start()
            try:
                connection.request("POST", path, body, headers)
                status = connection.getresponse().status
            finally:
                watchdog.cancel()
    except ssl.SSLCertVerificationError as error:
        reason = error.verify_message.rstrip(".")
        raise Undelivered(f"The address's TLS certificate is not trusted ({reason}).") from None
    except (OSError, ValueError, http.client.HTTPException) as error:
        raise Undelivered(f"The address could not be reached ({type(error).__name__}).") from None
    if not 200 <= status < 300:
        raise Undelivered(f"The address answered with status {status}.")


def _connect(parts: SplitResult) -> socket.socket:
    """Connect to the IP address that was checked, since a second lookup could give another."""
    is_secure = parts.scheme == "https"
    port = parts.port or (443 if is_secure else 80)
    found = socket.getaddrinfo(parts.hostname, port, type=socket.SOCK_STREAM)
    addresses = [str(each[4][0]) for each in sorted(found, key=lambda each: each[0])]
    if not all(map(is_allowed, addresses)):
        raise Undelivered(PRIVATE_ADDRESS)
    plain = socket.create_connection((addresses[0], port), TIMEOUT_SECONDS)
    if not is_secure:
        return plain
    return ssl.create_default_context().wrap_socket(plain, server_hostname=parts.hostname)


def _shut_down(sock: socket.socket) -> None:
    with suppress(OSError):
        sock.shutdown(socket.SHUT_RDWR)
