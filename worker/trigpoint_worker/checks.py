"""The checks that need torch. They speak for the machine that runs them."""

from trigpoint_server.core.settings import Settings
from trigpoint_server.operations.checks import mending


def device(settings: Settings) -> str:
    import torch

    from trigpoint_ml.engine.devices import choose_device
    from trigpoint_ml.pipeline.train import rehearse

    with mending("install NVIDIA's driver and a CUDA build of PyTorch, or set TRIGPOINT_DEVICE=cpu"):
        chosen = choose_device(settings.device)
        rehearse(chosen)
    if chosen.type == "cuda":
        return f"{chosen}, {torch.cuda.get_device_name(chosen)}"
    return f"cpu, {torch.get_num_threads()} threads"


def weights(settings: Settings) -> str:
    from trigpoint_ml.localisers.resnet import ResNetLocaliser

    if not settings.pretrained:
        return "the first training downloads them; with no network, set TRIGPOINT_PRETRAINED"
    with mending("put ResNet-18's model.safetensors in the folder that TRIGPOINT_PRETRAINED names"):
        ResNetLocaliser(1, None).load_pretrained(settings.pretrained)
    return f"in {settings.pretrained}"
