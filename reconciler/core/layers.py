"""Layers."""

GLOBAL = "global"


def key_of(layer: str, kind: str) -> str | None:
    """The key in a layer's name, such as `web` in `profile:web`, if the layer is of this kind."""
    return layer[len(kind) + 1 :] if layer.startswith(f"{kind}:") else None
