"""Files in and out. Libraries parse; this package decides what rows and columns mean."""
