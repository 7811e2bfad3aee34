"""The parts of `import`: from what is on the machine, or pasted, to rules in a manifest."""
