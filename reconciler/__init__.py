"""skillmcp: reconciles the skills and MCP servers of coding agents with one manifest."""

__version__ = "0.2.0"
