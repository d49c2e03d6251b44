"""The limits on input, set well above real use. docs/input.md lists them."""

MAX_KEY_LENGTH = 10_000  # bytes
MAX_LINE_LENGTH = 1 << 22  # characters in a row of a table
MAX_ADJACENCY_LINE_LENGTH = 1 << 28  # a hub's neighbours stand on one line
MAX_COLUMNS = 10_000
MAX_UNLISTED_NODES = 10_000_000  # that a matrix file declares beyond those its entries could name
