"""Instance norm in kernels that know channels-last, which torch's own does not."""

import torch
from torch import Tensor, nn
from torch.nn import functional


class InstanceNorm(nn.GroupNorm):
    def __init__(self, features: int) -> None:
        super().__init__(features, features)

    def forward(self, input: Tensor) -> Tensor:
        if not self.training:
            return super().forward(input)
        # The same sums. On a processor, group norm's gradient alone would take half of a U-Net's step.
        return torch.cat(
            [
                functional.batch_norm(one, None, None, self.weight, self.bias, training=True)
                for one in input.split(1)
            ]
        )
