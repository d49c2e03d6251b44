"""Reading features into a sparse table of keys by features."""
