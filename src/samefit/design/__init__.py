"""Tables and terms in, blocks of the model matrix out."""
