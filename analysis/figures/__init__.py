"""Each figure is a function from a data frame to a matplotlib figure."""
