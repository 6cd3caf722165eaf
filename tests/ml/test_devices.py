"""What a GPU needs, simulated on the CPU. `tests/server/test_cuda.py` is for a real one."""

from unittest.mock import patch

import pytest
import torch
from torch._native import registry
from torch.backends import python_native
from torch.utils._pytree import tree_leaves

from tests.ml.spots import CPU, SMALL, spots, trained
from trigpoint_ml.engine.canvases import CanvasSet
from trigpoint_ml.engine.devices import choose_device
from trigpoint_ml.errors import InputError
from trigpoint_ml.geometry import Size
from trigpoint_ml.pipeline.trial_training import run_trial_training
from trigpoint_ml.progress import Progress


def choose_with_a_card(name, answer):
    """`answer` is what the card makes of its first kernel: a tensor, or an error."""
    card = {
        "is_available": lambda: True,
        "device_count": lambda: 1,
        "get_device_name": lambda device: "GeForce GTX 1080",
        "get_device_capability": lambda device: (6, 1),
        "get_arch_list": lambda: ["sm_75", "sm_80"],
    }
    with patch.multiple(torch.cuda, **card), patch.object(torch, "ones", side_effect=[answer]):
        return choose_device(name)


def test_a_card_that_the_build_has_no_code_for_is_named_and_auto_takes_the_cpu(caplog):
    error = torch.AcceleratorError("CUDA error: no kernel image is available for execution on the device")
    with pytest.raises(InputError, match=r"GTX 1080 needs code for sm_61, .* only sm_75, sm_80"):
        choose_with_a_card("cuda", error)

    assert choose_with_a_card("auto", error) == CPU
    assert "GTX 1080" in caplog.text


def test_a_busy_card_is_not_taken_for_an_old_one():
    with pytest.raises(torch.AcceleratorError):
        choose_with_a_card("auto", torch.AcceleratorError("CUDA error: out of memory"))


@pytest.fixture
def triton_with_no_compiler():
    """Takes the same products on the CPU as PyTorch gives to Triton on CUDA."""
    from torch._native.ops.bmm_outer_product.triton_impl import _is_outer_product

    def fail(*_):
        raise RuntimeError("Failed to find C compiler")

    registry.register_op_override("triton", "aten", "bmm", "CPU", _is_outer_product, fail)
    registry._register_all_overrides()
    python_native.triton.enabled = True
    yield
    python_native.triton.enabled = False


@pytest.mark.filterwarnings("ignore:Warning only once for all operators")
def test_a_trial_training_meets_triton_until_a_gpu_is_chosen(triton_with_no_compiler):
    with pytest.raises(RuntimeError, match="C compiler"):
        run_trial_training(CPU)

    assert choose_with_a_card("auto", torch.ones(1)).type == "cuda"
    run_trial_training(CPU)


def test_only_the_points_of_training_images_go_to_the_device():
    canvases = CanvasSet.load([spots(0), spots(1)], Size(64, 64), torch.device("meta"), Progress())
    assert (canvases.pixels.device, canvases.points.device.type) == (CPU, "meta")
    assert canvases.to_device(torch.tensor([1])).device.type == "meta"


class InMainMemory(torch.Tensor):
    """Marks pixels, and all that is made of them, until `to` moves them. No weight may meet them before."""

    @classmethod
    def __torch_function__(cls, function, types, args=(), kwargs=None):
        given = tree_leaves([args, kwargs])
        assert not any(isinstance(each, torch.nn.Parameter) for each in given), f"{function} on two devices"
        result = super().__torch_function__(function, types, args, kwargs)
        return result.as_subclass(torch.Tensor) if function is torch.Tensor.to else result


@pytest.mark.parametrize("refiner", ["deep-cgp", "cgp", "cnn"])
def test_every_stage_moves_its_batch_to_the_device(refiner, monkeypatch):
    def mark(canvases, protocol):
        object.__setattr__(canvases, "pixels", canvases.pixels.as_subclass(InMainMemory))

    monkeypatch.setattr("trigpoint_ml.pipeline.train.align_poses", mark)
    settings = SMALL.with_changes({"localiser": {"members": 1}, "refiner": refiner}, "test").with_max_steps(1)
    trained(settings, count=2, parent=trained(settings, count=2))
