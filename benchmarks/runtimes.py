"""The two heaviest graphs in each runtime and precision that this machine has.

ONNX Runtime is no dependency: install `onnxruntime` and `onnx` to include it.
"""

import os
import time
from collections.abc import Callable, Iterator
from functools import partial
from importlib.util import find_spec
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import torch
from torch.nn.functional import interpolate

from benchmarks.figures import Figure, processor, real_data
from mevis_ext.config import default_config
from mevis_ext.data.video_input import open_video
from mevis_ext.modeling.encoders import runtime
from mevis_ext.modeling.encoders.sam2 import Sam2, graphs
from mevis_ext.modeling.proposals import detectors


@torch.no_grad()
def measure() -> Iterator[Figure]:
    options = default_config().MODEL
    pixels = open_video(real_data() / "videos/bedroom.mp4").clip(480, 1333).images[0][None].float()
    sam = Sam2(options.SAM2_RENDERER.MODEL, runtime="auto")
    detr = detectors.Detector(options.DETECTOR_TRACKER.DETECTOR, "auto")
    settings: Any
    for model, graph, given, settings in (
        (sam, graphs.encode, interpolate(pixels, 512, mode="area"), {}),
        (detr, detectors._detr_states, pixels, {"scaling": detr._detr_scaling}),
    ):
        module = runtime._Traced(model.module, graph, settings)
        ways = {
            "PyTorch": partial(module, given),
            "OpenVINO": partial(model.run, graph, given, **settings),
        }
        if "bf16" in runtime._arithmetic().values():
            ways["PyTorch bfloat16"] = torch.autocast("cpu", torch.bfloat16)(ways["PyTorch"])
            ways["OpenVINO float32"] = partial(ways["OpenVINO"], exact=True)
        with TemporaryDirectory() as folder:
            ways |= _onnx(module, given, Path(folder)) if find_spec("onnxruntime") else {}
        truth, seconds, listed = module(given)[-1], {}, []
        for name, way in ways.items():
            error = (torch.as_tensor(way()[-1]) - truth).norm() / truth.norm()
            seconds[name] = min(_seconds(way) for _ in range(5))
            listed.append(f"{name} {1000 * seconds[name]:.0f} ms, off by {error:.1%}")
        detail = "; ".join([*listed, processor()])
        gain = seconds["PyTorch"] / seconds["OpenVINO"]
        yield Figure(f"{model.name}, against PyTorch", gain, 1, detail=detail)


def _onnx(module: torch.nn.Module, given: torch.Tensor, folder: Path) -> dict[str, Any]:
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"
    from onnxruntime import InferenceSession, SessionOptions
    from onnxruntime.quantization import quantize_dynamic

    paths = {"ONNX Runtime": folder / "plain.onnx", "ONNX Runtime int8": folder / "int8.onnx"}
    torch.onnx.export(module, (given,), paths["ONNX Runtime"], input_names=["x"], dynamo=False)
    quantize_dynamic(*paths.values(), ["MatMul"], per_channel=True, reduce_range=True)
    options = SessionOptions()
    options.intra_op_num_threads = torch.get_num_threads()
    return {
        name: partial(InferenceSession(path, options).run, None, {"x": given.numpy()})
        for name, path in paths.items()
    }


def _seconds(work: Callable[[], object]) -> float:
    start = time.perf_counter()
    work()
    return time.perf_counter() - start
