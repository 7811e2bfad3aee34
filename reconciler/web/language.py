"""Translation. The English text is the key, and each other language has one catalog in `locales/`."""

import tomllib
from functools import cache
from importlib.resources import files

LANGUAGES = {"en": "English", "zh": "中文"}


def phrase(english: str) -> str:
    """Marks words that are translated later, so that the catalog's test finds them."""
    return english


def language_for(*wishes: str) -> str:
    """The first that we have. Each wish is a language tag, or an Accept-Language header."""
    tags = (tag.strip()[:2].lower() for wish in wishes for tag in wish.split(","))
    return next((tag for tag in tags if tag in LANGUAGES), "en")


@cache
def catalog(language: str) -> dict[str, str]:
    if language == "en":
        return {}
    sections = tomllib.loads((files(__package__) / "locales" / f"{language}.toml").read_text(encoding="utf-8"))
    return {english: words for section in sections.values() for english, words in section.items()}


class Translator:
    """Words in one language. They are plain text, which a template escapes."""

    def __init__(self, language: str) -> None:
        self.language = language

    def t(self, english: str, **values: object) -> str:
        return catalog(self.language).get(english, english).format(**values)

    def tn(self, one: str, many: str, n: int, **values: object) -> str:
        """The catalog holds only `many`."""
        is_singular = n == 1 and many not in catalog(self.language)
        return self.t(one if is_singular else many, n=f"{n:,}", **values)
