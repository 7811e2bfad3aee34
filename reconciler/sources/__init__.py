"""Sources of skills: an address in, skills out. Each module in `kinds` exports a `SourceKind` as KIND."""
