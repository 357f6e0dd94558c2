"""Parses DATABASE_URL, REDIS_URL and EMAIL_URL.

No message quotes any part of a URL: in a malformed one, any part may be the password.
"""

import re
from pathlib import Path
from typing import Any
from urllib.parse import ParseResult, parse_qsl, quote, unquote, urlencode, urlparse

from django.core.exceptions import ImproperlyConfigured
from environ import Env

# Servers on these ports begin in plain text, so there smtps:// can only mean STARTTLS.
STARTTLS_PORTS = {25, 587, 2525, 2587}
# A password runs to the last @ before the path, so it is clear what is meant by an @ or # in it.
PASSWORD = re.compile(r"^([\w+]+://[^:/?]*:)([^/?]*)(?=@)")
HOST_AND_PORT = re.compile(r"(?:\[[\w:.%]+\]|[\w.%-]*)(?::([0-9]{0,5}))?")


def postgres_settings(url: str) -> dict[str, Any]:
    """Return the entry of DATABASES that the URL describes."""
    parts = _parse("DATABASE_URL", url, ["postgres", "postgresql"], several_hosts=True)
    # Given no path, django-environ would encode the password a second time.
    database: dict[str, Any] = Env.db_url_config(parts._replace(path=parts.path or "/"))
    if not database["NAME"] and "service" not in database.get("OPTIONS", {}):
        raise ImproperlyConfigured("DATABASE_URL must name a database, as in postgres://host/name.")
    return database


def email_settings(url: str) -> dict[str, Any]:
    """Return Django's EMAIL_* settings for the URL, or none for an empty one."""
    if not url:
        return {}
    parts = _parse("EMAIL_URL", url, list(Env.EMAIL_SCHEMES))
    if parts.scheme == "smtps" and parts.port not in STARTTLS_PORTS:
        parts = parts._replace(scheme="smtp+ssl")  # django-environ's name for implicit TLS.
    email: dict[str, Any] = Env.email_url_config(parts)
    if parts.scheme.startswith("smtp") and not parts.hostname:
        raise ImproperlyConfigured("EMAIL_URL must name a host, as in smtp+tls://host:587.")
    if email.get("EMAIL_USE_TLS") and email.get("EMAIL_USE_SSL"):
        raise ImproperlyConfigured("EMAIL_URL asks for both STARTTLS and implicit TLS.")
    if not unquote(parts.netloc.rpartition("@")[0]).isascii():  # smtplib cannot send others.
        raise ImproperlyConfigured("EMAIL_URL must have a user name and password in ASCII.")
    return email


def redis_url(url: str) -> str:
    """Return the URL in a form that the cache and Celery read alike, and that verifies TLS."""
    if not url:
        return ""
    parts = _parse("REDIS_URL", url, ["redis", "rediss"])
    if not re.fullmatch(r"/?[0-9]*/?", parts.path):
        raise ImproperlyConfigured("REDIS_URL must give its database as a number, like /0.")
    options = dict(parse_qsl(parts.query))
    # Unless told to, Celery verifies nothing, and redis-py before version 6 no host name.
    if parts.scheme == "rediss" and options.setdefault("ssl_cert_reqs", "required") != "none":
        options.setdefault("ssl_check_hostname", "true")
    for option in ["ssl_ca_certs", "ssl_certfile", "ssl_keyfile"]:
        if option in options and not Path(options[option]).is_file():
            raise ImproperlyConfigured(f"REDIS_URL has an {option} that is not a file.")
    # Django and Celery would split the URL at a comma or a semicolon in the password.
    netloc = quote(parts.netloc, safe="%:@[]")
    url = f"{parts.scheme}://{netloc}{parts.path}"
    if options:
        url += f"?{urlencode(options)}"
    _check_redis_options(url)
    return url


def _check_redis_options(url: str) -> None:
    """Have both clients read the URL, without connecting."""
    # Imported here so that a site without Redis starts sooner.
    import redis
    from kombu.utils.url import parse_url

    try:
        redis.ConnectionPool.from_url(url).make_connection()
        parse_url(url)
    except (TypeError, ValueError, KeyError, redis.RedisError):
        raise ImproperlyConfigured(
            "REDIS_URL has an unknown or invalid option after its question mark."
        ) from None


def _parse(name: str, url: str, schemes: list[str], several_hosts: bool = False) -> ParseResult:
    """Split a URL, refusing one in which the password could be taken for another part."""
    prefixes = [f"{scheme}://" for scheme in schemes]
    if not url.lower().startswith(tuple(prefixes)):
        raise ImproperlyConfigured(f"{name} must start with one of {', '.join(prefixes)}")
    unescaped = ImproperlyConfigured(
        f"{name} has a character that must be percent-encoded. In a password, write / as %2F, "
        "? as %3F and % as %25."
    )
    url = PASSWORD.sub(lambda found: found[1] + re.sub(r"[#@\[\] ]", _encoded, found[2]), url)
    try:
        parts = urlparse(url)
    except ValueError:
        raise unescaped from None
    ends_early = parts.netloc and "@" in (parts.path or parts.query)
    if ends_early or "#" in url or not url.isprintable():
        raise unescaped
    address = parts.netloc.rpartition("@")[2]
    for host in address.split(",") if several_hosts else [address]:
        match = HOST_AND_PORT.fullmatch(host)
        if not match or (match[1] and not 1 <= int(match[1]) <= 65535):
            raise ImproperlyConfigured(
                f"{name} has an invalid host or port. A port is a number from 1 to 65535."
            )
    return parts


def _encoded(character: re.Match[str]) -> str:
    return quote(character[0])
