"""Graphs to sequences. Import from the modules: only the samplers load Numba."""
