"""Typed values and pure rules that every other package uses. Nothing here reads or writes a file."""
