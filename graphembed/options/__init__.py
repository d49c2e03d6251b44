"""Every option, with its default, its limits and its help. Nothing here loads NumPy, so `--help` is quick."""
