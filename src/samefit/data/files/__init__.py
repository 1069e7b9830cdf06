"""Files and bundled data sets in, data frames out."""
