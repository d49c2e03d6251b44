"""How good vectors are: protocols, splits and tuning. Each `evaluate_*` returns a dictionary that is ready for JSON."""
