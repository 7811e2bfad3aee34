"""The screens, a module for each. Their templates have the same names."""
