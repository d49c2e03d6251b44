"""Each recipe reads one kind of input, builds a corpus, and picks terms and defaults."""
