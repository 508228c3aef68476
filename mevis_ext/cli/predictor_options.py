"""The options that choose a model, shared by `segment` and `demo`."""

import argparse
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from mevis_ext.inference.predictor import Predictor


def add_predictor_options(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("model", "By default, the pipeline that needs no training.")
    group.add_argument(
        "--quality",
        choices=("fast", "balanced", "best"),  # Importing `config.quality` would load Detectron2.
        help="time against fineness (default: balanced)",
    )
    group.add_argument(
        "--vlm",
        metavar="MODEL",
        help="let this vision-language model choose and point: a server's name for it, or else a "
        "hub id or a folder",
    )
    group.add_argument(
        "--vlm-url",
        metavar="URL",
        help="its OpenAI-compatible server, such as http://localhost:11434/v1. Frames are sent "
        "there. A key is read from $MEVIS_VLM_API_KEY, or for OpenAI from $OPENAI_API_KEY",
    )
    group.add_argument(
        "--weights", metavar="FILE", help="a trained checkpoint, which needs no config file"
    )
    group.add_argument("--config-file", metavar="FILE", help="a path, or a shipped config's name")
    group.add_argument(
        "--opts",
        nargs="+",
        action="extend",
        default=[],
        metavar="KEY VALUE",
        help="config overrides, such as MODEL.RENDERER.NAME Sam2Renderer",
    )


def build_predictor(args: argparse.Namespace) -> "Predictor":
    from mevis_ext.inference.predictor import Predictor

    return Predictor(
        args.config_file,
        weights=args.weights,
        overrides=args.opts,
        quality=args.quality,
        vlm=args.vlm,
        vlm_url=args.vlm_url,
    )
