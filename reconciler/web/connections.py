"""How the state of a running agent's connection to a server is shown."""

from reconciler.web.language import phrase

CONNECTION_STATUS = {
    "connected": ("good", phrase("Connected")),
    "starting": ("warn", phrase("Starting")),
    "stopped": ("warn", phrase("Not running")),
    "failed": ("bad", phrase("Not connected")),
}
"""By state, a tone and a word."""
