"""From a manifest to its claims: what each slot on this machine should hold. Nothing here writes."""
