"""What every layer stands on: keys, buffers, compilation, threads and errors."""
