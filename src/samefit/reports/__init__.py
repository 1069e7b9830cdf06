"""Tables for a paper: models side by side, and files for Word, LaTeX and the like."""
