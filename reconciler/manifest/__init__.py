"""The manifest and its lock: schema, loading, layers and edits."""
