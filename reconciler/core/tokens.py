"""Tokens, estimated from characters. No model's own tokenizer is used."""

CHARS_PER_TOKEN = 4
"""The usual rule of thumb for English."""


def tokens_in(chars: int) -> int:
    return round(chars / CHARS_PER_TOKEN)
