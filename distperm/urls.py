"""Keeping the passwords and signatures of URLs out of everything that is shown or stored."""

import re

_IN_TEXT = re.compile(r"(\b[a-z][a-z0-9+.-]*://)([^/\s]*@)?([^?\s]*)(\?\S*)?")
_CHAINED = re.compile(r"::(?=\w+://)")
_HOST = re.compile(r"(\[[^]]*]|[^:]*)(:\d+)?")
_USER = re.compile(r"([^@]*(?:@[^?]*)?)@")
_secrets: dict[str, str] = {}
"""The secret parts of the URLs seen so far, each with what stands in its place."""


def public_name(url: str) -> str:
    """Give a URL without its user, password and query, and remember those for `redact`."""
    return "::".join(map(_without_secrets, _CHAINED.split(url)))


def _without_secrets(url: str) -> str:
    scheme, separator, rest = url.partition("://")
    if not separator:
        return url
    authority = re.split("[/?]", rest, maxsplit=1)[0]
    # A password may hold a raw / or ?, which leaves a first part that is no host and port.
    # A port followed by an @ in the path cannot be told from a password that starts with digits.
    is_doubtful = re.fullmatch(r"[^:[]*:\d*", authority) and "@" in rest.partition("?")[0]
    has_user = "@" in authority or is_doubtful or not _HOST.fullmatch(authority)
    user = found[1] if has_user and (found := _USER.match(rest)) else ""
    address, _, query = rest.removeprefix(f"{user}@").partition("?")
    if user:
        _secrets[f"://{user}@"] = "://"
    if query:
        _secrets[f"{address[-8:]}?{query}"] = address[-8:]
    return f"{scheme}://{address}"


def redact(text: str) -> str:
    """Take the secrets out of a text. The pattern catches URLs that a library has encoded anew."""
    for secret in sorted(_secrets.copy(), key=len, reverse=True):
        text = text.replace(secret, _secrets[secret])
    return _IN_TEXT.sub(r"\1\3", text)
