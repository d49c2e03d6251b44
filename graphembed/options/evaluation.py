"""The protocols' defaults, apart from their code so that `--help` loads nothing heavy."""

SEED = 0
SPLITS = 5
TRAIN_SHARE = 0.5
HIDDEN_EDGES = 0.5
HELD_OUT = 0.2
LOG_SPLITS = ("random", "time", "last")
CUTOFF = 20
CANDIDATES = 50
VOCABULARY = 30_000
P_AND_Q = (1.0, 0.25, 0.5, 2.0, 4.0)  # the search starts from the first
OTHER_WINDOWS = (3, 5, 10, 20)
