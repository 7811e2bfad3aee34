"""Checks of whether servers work. `static` starts nothing, and `live` does the MCP handshake."""
