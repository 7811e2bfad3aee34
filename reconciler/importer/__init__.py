"""From what is on the machine, or pasted, to entries in a manifest. Never writes."""
