"""The PHD family's hottest patches and their votes, from which two of its measures read a point."""

from collections.abc import Sequence

import torch
from torch import Tensor

from trigpoint_ml.imaging.geometry import Transform
from trigpoint_ml.localisers.heatmaps import as_array
from trigpoint_ml.localisers.patches import PatchLocaliser, patch_centres
from trigpoint_ml.uncertainty.votes import Votes

# Four times as many as the target has over the lowest threshold.
_MOST_VOTES = 256


def read_votes(members: Sequence[PatchLocaliser], inputs: Tensor, to_canvas: Transform) -> list[Votes]:
    """For each input, of the members' mean heat and displacements."""
    answers = [member.patches(inputs) for member in members]
    heat, displacements = (torch.stack(parts).mean(dim=0) for parts in zip(*answers, strict=True))
    centres = patch_centres(heat, members[0].patch).flatten(0, 1)
    hottest, places = heat.flatten(2).topk(min(_MOST_VOTES, len(centres)))
    ways = displacements.flatten(2, 3).take_along_dim(places[..., None], 2)
    points = to_canvas.points(as_array(centres[places] + ways))
    return [Votes(*own) for own in zip(as_array(hottest), points, as_array(ways.norm(dim=-1)), strict=True)]
