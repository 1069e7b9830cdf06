"""R's number formats and table layouts, and HTML. Computes no statistic."""
