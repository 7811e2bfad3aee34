"""The MCP server: a front end through which a model finds and installs skills."""
