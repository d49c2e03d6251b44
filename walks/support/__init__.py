"""What every layer stands on: keys, buffers, compilation, threads, errors and the console."""
