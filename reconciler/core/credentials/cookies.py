"""Where a saved browser session has its values. A cookie's name, such as `SID`, seldom says that it is secret."""

from collections.abc import Iterator

from reconciler.core.credentials.words import pattern

_SAVED_SESSION = r"""(?im)["'](?:cookies|httpOnly|localStorage|sessionStorage)["']\s*:|^ *cookies:"""
_VALUE = r"""(?i)\bvalue["']?\s*:\s*["']?([^\s"',]++)"""
_BY_NAME = r"""(?i)cookies["']?\s*[:=]\s*\{([^{}]*+)\}"""
_VALUE_BY_NAME = r""":\s*["']([^\s"']++)"""
_JAR_LINE = r"\t(?:TRUE|FALSE)\t\d+\t[^\t\n]*+\t(\S++)"


def cookie_spans(text: str) -> Iterator[tuple[int, int]]:
    """In a browser's export, in a map of cookies by name, and in the lines of curl's cookie jar."""
    if pattern(_SAVED_SESSION).search(text):
        yield from (value.span(1) for value in pattern(_VALUE).finditer(text))
    for cookies in pattern(_BY_NAME).finditer(text):
        yield from (value.span(1) for value in pattern(_VALUE_BY_NAME).finditer(text, *cookies.span(1)))
    yield from (line.span(1) for line in pattern(_JAR_LINE).finditer(text))
