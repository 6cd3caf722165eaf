"""CUDA errors in a worker, simulated by raising PyTorch's own."""

import os
import sys
from unittest.mock import Mock

import pytest
import torch

from harness.fixed_model import FixedNetworks
from trigpoint_server.models.jobs import Job, JobState
from trigpoint_server.operations.job_control import recover_jobs
from trigpoint_worker import supervisor


@pytest.fixture
def gpu(site, monkeypatch):
    """Its first prediction fails. Gives the call that tells whether it still works."""
    site.release()
    locate, errors = FixedNetworks.locate, [RuntimeError("cuDNN error: CUDNN_STATUS_EXECUTION_FAILED")]

    def failing_once(networks, canvases):
        if errors:
            raise errors.pop()
        return locate(networks, canvases)

    monkeypatch.setattr(FixedNetworks, "locate", failing_once)
    monkeypatch.setattr(os, "_exit", sys.exit)
    monkeypatch.setattr(torch.cuda, "is_initialized", lambda: True)
    monkeypatch.setattr(torch.cuda, "synchronize", Mock())
    return torch.cuda.synchronize


def test_a_worker_whose_gpu_is_lost_ends_and_the_next_one_predicts_its_case(site, gpu):
    gpu.side_effect = torch.AcceleratorError("CUDA error: an illegal memory access was encountered")
    with pytest.raises(SystemExit) as end:
        site.add_case()
    crash = supervisor._describe_exit(end.value.code)
    recover_jobs(site.installation, Job.state == JobState.RUNNING, crash)
    site.work()

    assert (crash, site.case(1)["state"]) == ("lost its GPU to a CUDA error", "open")


def test_an_error_that_the_gpu_survives_fails_its_case_alone(site, gpu):
    assert [site.add_case()["state"] for _ in range(2)] == ["failed", "open"]
