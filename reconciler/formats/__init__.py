"""Reading and splicing file formats: text in, text out."""
