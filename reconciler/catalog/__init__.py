"""The catalogs that can be searched: skills.sh for skills, and the MCP Registry for servers."""
