"""The health checks that need torch. Their results apply to the machine that runs them."""

from trigpoint_server.core.settings import Settings
from trigpoint_server.operations.checks import advice_on_failure


def check_device(settings: Settings) -> str:
    import torch

    from trigpoint_ml.engine.devices import choose_device
    from trigpoint_ml.pipeline.trial_training import run_trial_training

    with advice_on_failure(
        "install NVIDIA's driver and a CUDA build of PyTorch, or set TRIGPOINT_DEVICE=cpu"
    ):
        chosen = choose_device(settings.device)
        run_trial_training(chosen)
    if chosen.type == "cuda":
        return f"{chosen}, {torch.cuda.get_device_name(chosen)}"
    return f"cpu, {torch.get_num_threads()} threads"


def check_weights(settings: Settings) -> str:
    from trigpoint_ml.encoders.resnet import ResNetEncoder

    if not settings.pretrained:
        return "the first training downloads them; with no network, set TRIGPOINT_PRETRAINED"
    with advice_on_failure("put ResNet-18's model.safetensors in the folder that TRIGPOINT_PRETRAINED names"):
        ResNetEncoder().load_pretrained(settings.pretrained)
    return f"in {settings.pretrained}"
