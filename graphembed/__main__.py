import atexit
import gc

# Python's default has it search the objects of Numba and SciPy for garbage many times while they load.
ALLOCATIONS_BETWEEN_COLLECTIONS = 200_000


def run() -> None:
    """The command, in a process of its own."""
    gc.set_threshold(ALLOCATIONS_BETWEEN_COLLECTIONS)
    atexit.register(gc.freeze)  # and again on the way out
    from graphembed.cli import main

    main(prog_name="graphembed")


if __name__ == "__main__":
    run()
