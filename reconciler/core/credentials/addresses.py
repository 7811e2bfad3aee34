"""Credentials in the address of a source, where `owner/repo@skill` and `git@host:repo` are no logins."""

import re

_HTTP_USER = r"(?i)https?://([^/]*)@"
_LOGIN = r"://[^/@:\[]*:(?!\d*/)[^@]{0,512}@|^\s*[\w.-]+:[^/@]+@[\w.-]+[/:]"


def in_address(address: str) -> bool:
    """Whether the address has a password, a provider's token, or a credential in its query."""
    if "@" not in address and "?" not in address:
        return False
    if re.search(_LOGIN, address):
        return True
    user = re.search(_HTTP_USER, address)
    if user and not _is_user_name(user[1]):
        return True
    place, _, query = address.partition("?")
    # Every plan asks about every source, and `git@host:repo` is settled without loading the scanner.
    if not query and place.removeprefix("ssh://").startswith("git@"):
        return False
    from reconciler.core.credentials.definitions import in_variable
    from reconciler.core.credentials.tokens import issued_spans

    if issued_spans(address):
        return True
    parameters = (parameter.partition("=") for parameter in re.split("[&#]", query))
    return any(found.certain for name, _, value in parameters if value for found in in_variable(name, value))


def _is_user_name(text: str) -> bool:
    """Hosts take a token in place of the user, so a name must be short, and not look generated."""
    from reconciler.core.credentials.tokens import is_generated

    is_short_name = re.fullmatch(r"(?:[\w.+-]|%40){1,39}", text, re.A)
    return bool(is_short_name) and not (is_generated(text) or re.search(r"[0-9a-fA-F]{16}|\d{9}", text))
