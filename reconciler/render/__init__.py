"""Text, Markdown and JSON views of what operations return. Every value is masked on its way out."""
