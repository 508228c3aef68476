"""The second meta-architecture, which goes from an object to a sentence."""

from typing import Any

import torch
from detectron2.config import CfgNode, configurable
from torch import Tensor, nn

from mevis_ext.common.errors import InputError
from mevis_ext.config.describer import check_describer_config
from mevis_ext.describer.crop_encoder import CropEncoder
from mevis_ext.describer.data.batch import Batch, SampleShape
from mevis_ext.describer.language_model import LanguageModel


class Describer(nn.Module):
    """A frozen vision encoder, a projector, and a language model that reads crops as tokens."""

    @configurable
    def __init__(
        self, *, encoder: CropEncoder, language_model: LanguageModel, max_new_tokens: int = 48
    ) -> None:
        super().__init__()
        self.encoder, self.language_model = encoder, language_model
        self.max_new_tokens = max_new_tokens
        width = language_model.width
        self.projector = nn.Sequential(
            nn.LayerNorm(encoder.width),
            nn.Linear(encoder.width, width),
            nn.GELU(),
            nn.Linear(width, width),
        )

    @classmethod
    def from_config(cls, cfg: CfgNode) -> dict[str, Any]:
        # Here, so that registering the describer does not load `transformers`.
        from mevis_ext.describer.data.vocabulary import build_tokenizer

        check_describer_config(cfg)
        keys, shape = cfg.MODEL.DESCRIBER, SampleShape.from_config(cfg)
        max_new_tokens, cache_bytes = keys.MAX_NEW_TOKENS, keys.FEATURE_CACHE_MB << 20
        encoder = CropEncoder(keys.VISION_ENCODER, shape.crop_size, shape.crop_cells, cache_bytes)
        tokenizer = build_tokenizer(keys.LANGUAGE_MODEL)
        language_model = (
            LanguageModel.pretrained(keys.LANGUAGE_MODEL, tokenizer)
            if keys.LANGUAGE_MODEL
            else LanguageModel.from_scratch(tokenizer, keys.SCRATCH_WIDTH, keys.SCRATCH_LAYERS)
        )
        limit = language_model.max_positions
        if limit is not None and 0 < limit < shape.max_length + max_new_tokens:
            raise InputError(
                f"MODEL.DESCRIBER.MAX_LENGTH ({shape.max_length}) and MAX_NEW_TOKENS "
                f"({max_new_tokens}) add up to more than the language model's {limit} positions."
            )
        if cfg.MODEL.ACTIVATION_CHECKPOINTING:
            language_model.checkpoint_activations()
        return {
            "encoder": encoder,
            "language_model": language_model,
            "max_new_tokens": max_new_tokens,
        }

    @property
    def device(self) -> torch.device:
        return self.encoder.mean.device

    @property
    def tokenizer(self) -> Any:
        return self.language_model.tokenizer

    def forward(self, batch: Batch) -> dict[str, Tensor] | list[str]:
        """Returns: The loss in training, else a sentence for each sample."""
        if not self.training:
            return self.describe(batch)
        losses = self.token_losses(batch)
        return {"loss_text": losses.sum() / max(len(losses), 1)}

    def token_losses(self, batch: Batch) -> Tensor:
        """The cross-entropy of each supervised token in the batch."""
        return self.language_model.token_losses(self._embed(batch), batch.labels.to(self.device))

    @torch.no_grad()
    def describe(self, batch: Batch) -> list[str]:
        """Answers each sample's prompt. Any answer that it already has is not looked at."""
        rows = zip(self._embed(batch), batch.prompt_lengths, strict=True)
        prompts = [row[:length] for row, length in rows]
        answers = self.language_model.continue_prompts(prompts, self.max_new_tokens)
        return [_first_line(answer) for answer in answers]

    def _embed(self, batch: Batch) -> Tensor:
        """Returns: [B, T, width], the tokens' embeddings with the crops' cells in their places."""
        tokens = self.language_model.embed(batch.input_ids.to(self.device))
        # Also without crops: every process must give the projector a gradient.
        cells = self.projector(self.encoder(batch.crops)).to(tokens.dtype)
        positions = batch.positions.to(self.device)
        is_fed = positions >= 0
        return tokens.flatten(0, 1).index_put((positions[is_fed],), cells[is_fed]).view_as(tokens)


def _first_line(text: str) -> str:
    """Without control characters, which a terminal would obey."""
    line = text.strip().partition("\n")[0]
    return " ".join("".join(c if c.isprintable() else " " for c in line).split())
