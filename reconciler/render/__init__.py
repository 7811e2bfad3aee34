"""Text, Markdown and JSON views. Every value passes through `masking` on its way out."""
