"""Leaving mixed precision."""

import torch


def full_precision(device: torch.device) -> torch.autocast:
    """A context for losses, matching and geometry, which half precision would blur."""
    return torch.autocast(device.type, enabled=False)
