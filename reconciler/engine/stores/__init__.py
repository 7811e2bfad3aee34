"""The two places where a slot can lie: a path in a skill root, and a value inside a file."""
