"""From a manifest to claims on slots: what every agent shares. Never writes."""
