import time

import numpy as np

from graphembed.ranking.evidence import Evidence
from walks.support.keys import Keys
from walks.support.threads import thread_map


def test_threads_share_one_derived_table_which_may_need_another():
    evidence = Evidence(Keys(["a"]), np.ones((1, 2), np.float32), np.ones(1, bool))
    made = []

    def work_out():
        time.sleep(0.01)  # lets the other threads arrive
        made.append([evidence.derived("inner", object)])
        return made[-1]

    tables = thread_map(lambda _: evidence.derived("outer", work_out), range(4), 4)
    assert len(made) == 1
    assert all(table is made[0] for table in tables)
