import atexit
import gc

# By default Python searches the objects of Numba and SciPy for garbage many times as they load, and again at exit.
ALLOCATIONS_BETWEEN_COLLECTIONS = 200_000


def run() -> None:
    """The command, in a process of its own."""
    gc.set_threshold(ALLOCATIONS_BETWEEN_COLLECTIONS)
    atexit.register(gc.freeze)
    from graphembed.cli import main

    main(prog_name="graphembed")


if __name__ == "__main__":
    run()
