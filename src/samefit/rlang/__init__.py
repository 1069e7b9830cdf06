"""R's expressions: parsed, written back as text, and evaluated on a table."""
