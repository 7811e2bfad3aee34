"""From a manifest to its claims: what each slot on this machine should hold. It changes no file of the user's."""
