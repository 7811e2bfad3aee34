"""Claims that give each agent, in each layer, the skills that the manifest asks for. Start at `planner`."""
