from copy import deepcopy

import torch

from plugdx._config.keys import Training
from plugdx._fitting.optimiser import Optimiser, rate_factors
from plugdx.parts import Part, Slot


class Layers(Part):
    def __init__(self):
        super().__init__(Part.Options(), Slot())
        self.slow, self.fast, self.unused, self.frozen = (torch.nn.Linear(3, 3) for _ in range(4))
        self.frozen.requires_grad_(False)

    def rate_factor(self, parameter):
        return 0.1 if parameter.startswith("slow") else 1

    def forward(self, step):
        return self.fast(self.frozen(self.slow(torch.full((3,), 3.0**step)))).square().sum()


def test_it_is_torch_s_adamw_with_clipping_and_each_part_s_rate():
    ours = Layers()
    theirs = deepcopy(ours)
    optimiser = Optimiser(
        rate_factors(ours), Training(clip=0.5, weight_decay=0.3, betas=(0.8, 0.9))
    )
    groups = [
        {"params": theirs.slow.parameters(), "lr": 0.01},
        {"params": theirs.fast.parameters()},
    ]
    expected = torch.optim.AdamW(groups, lr=0.1, betas=(0.8, 0.9), weight_decay=0.3)
    for step in range(4):
        ours(step).backward()
        optimiser.step(0.1)
        expected.zero_grad()
        theirs(step).backward()
        torch.nn.utils.clip_grad_norm_(theirs.parameters(), 0.5)
        expected.step()
    torch.testing.assert_close(ours.state_dict(), theirs.state_dict())
