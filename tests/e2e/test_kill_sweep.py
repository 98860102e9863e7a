"""The whole sweep of which test_faults.py runs the start."""

import signal

import pytest
from faults import sweep


@pytest.mark.parametrize(("number", "count"), [(signal.SIGKILL, 200), (signal.SIGINT, 40)])
def test_a_build_can_be_stopped_at_any_moment(tiny, number, count):
    sweep(tiny, number, count)
