"""Credentials that give themselves away by shape: those that providers issue, and generated keys."""

from reconciler.core.credentials.words import pattern, scrambled_length

_SHORTEST_ISSUED = 16
_SHORTEST_GENERATED = 18
_PREFIXES = (
    *("ghp_", "gho_", "ghu_", "ghs_", "ghr_", "github_pat_", "glpat-", "glsa_", "xoxb-", "xoxp-", "xoxc-", "xoxd-"),
    *("xoxe-", "xapp-", "sk_live_", "sk_test_", "rk_live_", "rk_test_", "whsec_", "pypi-Ag", "AKIA", "ASIA", "AIza"),
    *("GOCSPX-", "ya29.", "ATATT", "shpat_", "dop_v1_", "lin_api_", "sntrys_", "sntryu_", "figd_", "eyJ"),
)
# The names of packages start with these too.
_AMBIGUOUS_PREFIXES = (
    *("sk-", "sk_", "npm_", "hf_", "ntn_", "secret_", "sbp_", "tvly-", "pplx-", "gsk_", "xai-", "fc-", "r8_", "re_"),
    *("SG.", "hvs.", "dapi", "ctx7sk-"),
)
_PRIVATE_KEY = r"-----BEGIN [A-Z ]{0,20}PRIVATE KEY[A-Z ]{0,6}-----(?:[^-]|-(?!----))*+(?:-----END [A-Z ]{0,40}-----)?"
UUID = r"[0-9a-fA-F]{8}(?:-[0-9a-fA-F]{4}){3}-[0-9a-fA-F]{12}"


def issued_spans(text: str) -> list[tuple[int, int]]:
    """Where the text has a provider's token or a private key."""
    if len(text) <= _SHORTEST_ISSUED:
        return []
    words = pattern(r"(?<![A-Za-z0-9])[A-Za-z][\w-]{15,}+(?:\.[\w-]{12,}+)*+|(?:ya29|SG|hvs)\.[\w.-]{16,}").finditer(
        text
    )
    spans = [word.span() for word in words if _is_issued(word[0])]
    if "-----BEGIN " in text:
        spans += [key.span() for key in pattern(_PRIVATE_KEY).finditer(text)]
    return spans


def _is_issued(word: str) -> bool:
    if word.startswith(("AKIA", "ASIA")):
        return len(word) == 20 and word.isalnum()
    if word.startswith(_PREFIXES):
        return True
    return word.startswith(_AMBIGUOUS_PREFIXES) and is_generated(word)


def is_generated(text: str) -> bool:
    """Whether it is one long string that a machine made up, in the alphabet of hex, base64 or a UUID."""
    if len(text) < _SHORTEST_GENERATED or not pattern(r"[A-Za-z0-9+/_.~:|-]+=*").fullmatch(text):
        return False
    return scrambled_length(text) >= _SHORTEST_GENERATED or bool(pattern(UUID).search(text))


def is_hash(text: str) -> bool:
    """Whether it has the shape of a full commit hash or a SHA-256 digest. Some providers' keys have it too."""
    return len(text) in (40, 64) and not text.strip("0123456789abcdef")
