"""Credentials in the address of a source, where `owner/repo@skill` and `git@host:repo` are no logins."""

import re

_LOGIN = r"(?i)https?://[^/]*@|://[^/@:\[]*:(?!\d*/)[^@]{0,512}@|^\s*[\w.-]+:[^/@]+@[\w.-]+[/:]"


def in_address(address: str) -> bool:
    """Whether the address has a login, a provider's token, or a credential in its query."""
    if "@" not in address and "?" not in address:
        return False
    if re.search(_LOGIN, address):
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
