"""Making a finished model's weights trainable again.

Its batch norms are folded into the convolutions before them. Each comes back as the one that changes nothing:
its scale and shift are the deviation and the mean of that convolution's output on the training images.
"""

from collections import defaultdict
from collections.abc import Iterator
from contextlib import ExitStack
from itertools import pairwise

import torch
from torch import Tensor, nn

from trigpoint_ml.config.plan import TrainingPlan
from trigpoint_ml.engine.canvases import CanvasSet
from trigpoint_ml.pipeline.networks import Networks

_IMAGES_MEASURED = 16


@torch.no_grad()
def warm_start(networks: Networks, earlier: Networks, canvases: CanvasSet) -> None:
    """Gives the localisers and the fine networks the earlier ones' answers, and leaves those as they are."""
    moments = _output_moments(earlier, canvases)
    for own, frozen in ((networks.ensemble, earlier.ensemble), (networks.fine, earlier.fine)):
        if own is None or frozen is None:
            continue
        own.load_state_dict(frozen.state_dict(), strict=False)
        for name, convolution, norm in _normalised_convolutions(own):
            folded = frozen.get_submodule(name)
            mean, square = torch.stack(moments[folded]).mean(dim=0)
            variance = (square - mean**2).clamp(min=0)
            norm.running_mean = mean - (folded.get_parameter("bias") if convolution.bias is None else 0)
            norm.running_var = variance
            norm.weight.copy_((variance + norm.eps).sqrt())
            norm.bias.copy_(mean)


def _output_moments(earlier: Networks, canvases: CanvasSet) -> dict[nn.Module, list[Tensor]]:
    """For each convolution and image, every channel's mean and mean square."""
    moments = defaultdict(list)

    def measure(layer: nn.Module, inputs: object, output: Tensor) -> None:
        powers = output.float(), output.float().square()
        moments[layer].append(torch.stack([power.mean(dim=(0, 2, 3)) for power in powers]))

    with ExitStack() as hooks:
        for layer in earlier.modules():
            if isinstance(layer, nn.Conv2d):
                hooks.enter_context(layer.register_forward_hook(measure))
        for index in range(0, len(canvases), -(-len(canvases) // _IMAGES_MEASURED)):
            picture = canvases.pictures(index)
            points = earlier.first_stage(picture)
            if earlier.fine:
                earlier.fine.look(picture[None], points[None])
    return moments


def _normalised_convolutions(network: nn.Module) -> Iterator[tuple[str, nn.Conv2d, nn.BatchNorm2d]]:
    for path, parent in network.named_modules():
        for (name, layer), (_, following) in pairwise(parent.named_children()):
            if isinstance(layer, nn.Conv2d) and isinstance(following, nn.BatchNorm2d):
                yield f"{path}.{name}", layer, following


def keep_resolutions(plan: TrainingPlan, earlier: TrainingPlan) -> TrainingPlan:
    """The weights know the anatomy at the earlier resolutions. Steps and augmentation follow the images."""
    renewed = {name: getattr(plan, name) for name in ("augmentation", "localiser_steps", "fine_steps")}
    return earlier.model_copy(update=renewed)
