"""Observe, decide, plan and apply. Nothing here knows an agent or a format."""
