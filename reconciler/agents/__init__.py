"""One module for each agent: where its files are, and its entries to and from our model."""
