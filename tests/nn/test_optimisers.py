import pytest
import torch

from cnicgan.nn.optimisers import NEWTON_SCHULZ_STEPS, Muon


@pytest.mark.skipif(not hasattr(torch.optim, "Muon"), reason="needs torch's own to compare with")
@pytest.mark.parametrize("shape", [(8, 4, 3, 3), (16, 1, 3, 3)])
def test_muon_moves_a_convolution_as_torchs_moves_its_matrix(shape):
    random = torch.Generator().manual_seed(0)
    start = torch.randn(shape, generator=random) / 10
    ours, theirs = start.to(memory_format=torch.channels_last, copy=True), start.flatten(1).clone()
    optimisers = [
        Muon([ours], 0.1),
        torch.optim.Muon([theirs], 0.1, weight_decay=0.05, ns_steps=NEWTON_SCHULZ_STEPS),
    ]
    for _ in range(5):
        ours.grad = torch.randn(shape, generator=random)
        theirs.grad = ours.grad.flatten(1).clone()
        for optimiser in optimisers:
            optimiser.step()
    moved = (theirs - start.flatten(1)).norm()
    assert (ours.flatten(1) - theirs).norm() < 0.05 * moved  # Torch's is in bfloat16.
