"""Real DataLoader workers. PyTorch is large, so this runs only when this file is named."""

import pytest
from harness.other_tools import from_conda_forge, installed
from harness.workers import check, summaries

pytestmark = pytest.mark.timeout(1500)
MAIN = """
    import torch

    loader = torch.utils.data.DataLoader(
        [0.1] * 6,
        batch_size=None,
        collate_fn=task,
        num_workers=2,
        multiprocessing_context=context,
        persistent_workers={persistent},
    )

    def epoch():
        for _ in jobwatt.steps(loader, "batch"):
            jobwatt.log(loss=torch.ones(1, requires_grad=True) / 4)

    epoch()
    measured(epoch)
    measured(epoch)
"""


@pytest.mark.parametrize("persistent", [False, True])
@pytest.mark.parametrize("method", ["fork", "spawn", "forkserver"])
def test_each_epoch_has_its_workers(jobwatt, module, method, persistent):
    python = (
        installed("torch", from_conda_forge("pytorch-cpu", "libblas=*=*openblas")) / "bin/python"
    )
    first, second = summaries(jobwatt, python, MAIN.format(persistent=persistent), method)
    for summary in (first, second):
        # A new worker imports PyTorch.
        check(summary, 6, 0.1, start_up_s=0 if persistent else 0.3 if method == "fork" else 20)
    assert list(module.load().steps.loss) == [0.25] * 6
