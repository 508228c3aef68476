"""Train a model, or evaluate one.

Takes Detectron2's usual arguments. KEY VALUE pairs at the end override the config.
"""

import argparse


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--config-file", required=True, metavar="FILE", help="a path, or a shipped config's name")
    add("--resume", action="store_true", help="continue from OUTPUT_DIR's latest checkpoint")
    add("--eval-only", action="store_true", help="evaluate MODEL.WEIGHTS, or else that checkpoint")
    add("--num-gpus", type=int, default=1, help="GPUs on each machine; on the CPU, processes")
    add("--num-machines", type=int, default=1)
    add("--machine-rank", type=int, default=0, help="this machine's number, from 0")
    add("--dist-url", default="auto", help="where processes meet: tcp://FIRST_MACHINE:PORT")
    add("opts", nargs="*", metavar="KEY VALUE", help="config overrides")


def run(args: argparse.Namespace) -> int:
    from mevis_ext.common import stopping
    from mevis_ext.config import load_config
    from mevis_ext.engine.launch import launch_run
    from mevis_ext.engine.processes import Cluster

    cfg = load_config(args.config_file, args.opts)
    cluster = Cluster(args.num_gpus, args.num_machines, args.machine_rank, args.dist_url)
    try:
        launch_run(cfg, cluster, resume=args.resume, eval_only=args.eval_only)
    except stopping.Stopped:
        return stopping.EXIT_CODE
    return 0
