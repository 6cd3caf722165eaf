"""Labels uncertainty for classification, as published."""

from torch import Tensor, nn

from trigpoint_ml.raters.latent import LatentRaters


class ClassRaters(LatentRaters):
    """Labels are one-hot, and the answer is each class's probability."""

    # At 1, a softmax that ignores z is as good as one that uses it, and the posterior collapses.
    beta = 0.3

    def __init__(self, trunk: nn.Module, features: int, classes: int) -> None:
        super().__init__(trunk, features, label_size=classes, outputs=classes)

    def log_likelihood(self, outputs: Tensor, labels: Tensor) -> Tensor:
        return (outputs.log_softmax(dim=-1) * labels).sum(dim=-1)

    def answer(self, outputs: Tensor) -> Tensor:
        return outputs.softmax(dim=-1)
