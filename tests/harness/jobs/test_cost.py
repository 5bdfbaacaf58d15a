from unittest.mock import Mock

import torch

from harness.jobs import cost
from harness.plan import Plan
from tests.support import PLUGINS, sweep


def test_the_cause_of_a_failed_probe_holds_no_credentials(monkeypatch):
    monkeypatch.setattr(cost, "prepare", Mock(side_effect=OSError("cannot open s3://key:secret@bucket/weights")))
    job = Plan(sweep(), PLUGINS).jobs()[0]
    assert cost.measure(job, [], torch.device("cpu")).trouble == "OSError: cannot open s3://***@bucket/weights"
