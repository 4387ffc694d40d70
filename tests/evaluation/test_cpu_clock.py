import time

from numba import njit

from stillgraph.evaluation.cpu_clock import cpu_time

SPIN = """
import time

def spin(seconds):
    end = time.thread_time() + seconds
    while time.thread_time() < end:
        pass

spin(0.3)
"""


def test_imports_and_compiling_are_left_out_and_work_is_not(user_module, monkeypatch, workspace):
    user_module(SPIN)
    monkeypatch.syspath_prepend(workspace)
    started = time.process_time()
    with cpu_time() as spent:
        import mine

        njit(lambda count: sum([i * i for i in range(count)]))(3)
        mine.spin(0.1)
    assert time.process_time() - started > 0.45
    assert 0.1 <= spent.seconds < 0.15
