"""The model file and vector files: arrays in, arrays out."""
