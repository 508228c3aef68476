"""Choosing a training clip's frames."""

import numpy as np


def sample_frames(
    length: int, reference: int, count: int, reach: int | None, shuffle: bool = False
) -> list[int]:
    """`count` frames, `reference` among them. Frames repeat only when there are too few.

    Args:
        reach: How far from the reference the others may lie. None spreads them over the video,
            one in each of `count` equal stretches.
    """
    if reach is None and length >= count:
        edges = np.arange(count + 1) * length // count
        frames = np.random.randint(edges[:-1], edges[1:])
        frames[np.searchsorted(edges, reference, side="right") - 1] = reference
    else:
        reach = length if reach is None else reach
        near = np.arange(max(0, reference - reach), min(length, reference + reach + 1))
        others = np.random.permutation(near[near != reference])
        frames = np.sort(np.resize(np.append(reference, others), count))
    return (np.random.permutation(frames) if shuffle else frames).tolist()
