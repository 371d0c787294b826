"""Background jobs."""

import threading

import pytest

from graphstep.errors import InputError
from graphstep.worker.jobs import Job, Jobs


def test_a_job_is_at_work_until_it_has_its_result():
    go, jobs = threading.Event(), Jobs()
    jobs.start("one", Job(lambda: go.wait() and "done"))
    job = jobs.get("one")
    assert (job.wait(0), job.is_over, jobs.at_work) == (False, False, 1)

    go.set()

    assert (job.wait(), job.is_over, jobs.at_work) == (True, True, 0)
    assert job.outcome.result() == "done"
    jobs.forget("one")
    assert jobs.get("one") is None


@pytest.mark.parametrize(
    ("error", "is_logged"), [(InputError("no"), False), (KeyError(), True), (SystemExit(), True)]
)
def test_any_error_ends_a_job_and_only_a_surprise_is_logged(caplog, error, is_logged):
    def fail():
        raise error

    job = Job(fail).start()

    assert job.outcome.exception() is error
    assert ("A background job failed" in caplog.text) == is_logged
