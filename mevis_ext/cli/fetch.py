"""Download a config's models beforehand, for machines without a network.

They go to Hugging Face's cache, $HF_HOME, which those must see. Set HF_HUB_OFFLINE=1 there.
"""

import argparse

from mevis_ext.cli.terminal import say


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--config-file", required=True, metavar="FILE", help="a path, or a shipped config's name")
    add("opts", nargs="*", metavar="KEY VALUE", help="config overrides")


def run(args: argparse.Namespace) -> None:
    from mevis_ext.config import load_config
    from mevis_ext.language.parser import english
    from mevis_ext.language.tokens import load_tokenizer
    from mevis_ext.modeling.build import build_model
    from mevis_ext.modeling.encoders.runtime import PublicModel

    cfg = load_config(args.config_file, [*args.opts, "MODEL.DEVICE", "cpu"])
    load_tokenizer()
    english()
    model = build_model(cfg)  # That fetches all but the models that load when they are needed.
    for each in list(PublicModel.alive):
        each.fetch()
    say(f"{type(model).__name__} of {args.config_file} now runs without a network.")
