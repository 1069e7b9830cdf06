"""The model frame, the coding of each term, and the blocks of the model matrix."""
