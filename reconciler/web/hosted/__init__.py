"""The panel inside an agent's web UI: its server, what the agent reports, and the `/skillmcp` command."""
