"""`items` on a simulated log of 100M events times `--scale`, once. It needs 16 GB of memory."""

from large import HEADER, OURS, measured, row, write_logs

EVENTS = 100_000_000


def run(bench):
    events = int(EVENTS * bench.scale)
    wanted = write_logs(bench, events)
    bench.table(
        f"{events:,} simulated events, one run", HEADER, [row("graphembed", measured(bench, OURS, None, wanted))]
    )
