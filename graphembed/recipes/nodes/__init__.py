"""Node vectors and missing links."""
