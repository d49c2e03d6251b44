"""The compiled training step. `block.py` has the loop, and the other files its parts."""
