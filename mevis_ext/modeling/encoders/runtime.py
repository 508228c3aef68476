"""Running frozen public models: through OpenVINO on a CPU, and in bfloat16 on a GPU."""

import json
import logging
import os
import sys
import warnings
from collections.abc import Callable, Sequence
from contextlib import ExitStack, suppress
from functools import cache, cached_property
from importlib.metadata import version
from pathlib import Path
from typing import Any, ClassVar, TypeVar
from weakref import WeakSet, WeakValueDictionary

import numpy as np
import torch
from filelock import FileLock
from safetensors.torch import load, save
from torch import Tensor, nn

from mevis_ext.common.cache import converted_models, digest
from mevis_ext.common.cancelling import check_cancelled
from mevis_ext.common.fingerprint import digest_code, digest_path
from mevis_ext.common.options import check_choice
from mevis_ext.common.pretrained import load_pretrained, loading, model_folder, quietly
from mevis_ext.modeling.encoders.quantization import quantize

logger = logging.getLogger(__name__)

# Takes the model, then tensors, then options. It is traced, so no value may steer its control flow.
Graph = Callable[..., Sequence[Tensor]]
_MANY_TEXTS = 500
_CALIBRATION_SIDE = 448  # Of pictures, for a graph that takes any size.
Model = TypeVar("Model")
_SHARED: WeakValueDictionary[Any, Any] = WeakValueDictionary()
_code_of = cache(digest_code)


class PublicModel(nn.Module):
    """A frozen model that is loaded only when it is needed, and is left out of checkpoints.

    Attributes:
        config: Its config.json.
    """

    alive: ClassVar[WeakSet["PublicModel"]] = WeakSet()
    _anchor: Tensor

    def __init__(
        self, name: str, loader: Callable[[], Any], runtime: str = "pytorch", settings: Any = None
    ) -> None:
        """
        Args:
            name: A hub id or a folder.
            runtime: As MODEL.RUNTIME.
            settings: Whatever else changes what `loader` returns, as JSON.
        """
        super().__init__()
        self.name, self._load = name, loader
        self.runtime = check_choice("MODEL.RUNTIME", runtime, ("auto", "pytorch"))
        self.folder = model_folder(name)
        try:
            self.config: dict[str, Any] = json.loads((self.folder / "config.json").read_bytes())
        except (OSError, ValueError):
            with loading(name):
                raise
        self._identity = digest(digest_path(self.folder), settings, digest_code(self, loader))
        self._compiled: dict[Any, Any] = {}
        self.register_buffer("_anchor", torch.empty(0), persistent=False)
        self.alive.add(self)

    @classmethod
    def shared(cls: Callable[..., Model], **arguments: Any) -> Model:
        """Stages that ask for the same model get one, which is loaded once."""
        key = cls, repr(sorted(arguments.items()))
        return _SHARED.get(key) or _SHARED.setdefault(key, cls(**arguments))

    @property
    def device(self) -> torch.device:
        return self._anchor.device

    @property
    def is_converted(self) -> bool:
        return self.runtime == "auto" and self.device.type == "cpu"

    @property
    def digest(self) -> str:
        """Names the weights, the code and the arithmetic, for the caches of results."""
        arithmetic = [_arithmetic(), has_int8()] if self.is_converted else self.device.type
        return digest(self._identity, self.runtime, arithmetic)

    @property
    def module(self) -> Any:
        """The PyTorch model."""
        module = self._module
        if next(module.parameters()).device != self.device:
            module.to(self.device)
        return module

    @cached_property
    def _module(self) -> Any:
        return self._load().eval().requires_grad_(False)

    def fetch(self) -> None:
        """Downloads the weights, and whatever a tokenizer or a processor will read."""
        from huggingface_hub import snapshot_download

        self._load()
        if not Path(self.name).expanduser().is_dir():
            with loading(self.name):
                snapshot_download(
                    self.name, allow_patterns=["*.json", "*.txt", "*.model", "*.jinja"]
                )

    def facts(self, find: Callable[[Any], Any]) -> Any:
        """What `find` says of this model, as JSON. It is kept, so that knowing it loads nothing."""
        key = digest(self._identity, _code_of(find))
        return json.loads(bytes(_made_once(key, lambda: json.dumps(find(self)).encode())))

    def table(self, embed: Callable[[Sequence[str]], Tensor], texts: Sequence[str]) -> Tensor:
        """`embed(texts)`, on the CPU, for texts that every run needs. It is kept too."""
        key = digest(self.digest, _code_of(getattr(embed, "__func__", embed)), list(texts))

        def make() -> bytes:
            if len(texts) > _MANY_TEXTS:
                logger.warning("%s reads %d names, once", self.name, len(texts))
            return save({"": embed(texts).cpu().contiguous()})

        return load(bytes(_made_once(key, make)))[""]

    @torch.no_grad()
    def run(
        self,
        graph: Graph,
        *inputs: Tensor,
        free: Sequence[Sequence[int]] = (),
        exact: bool = False,
        int8: str = "",
        **options: Any,
    ) -> list[Tensor]:
        """`graph(module, *inputs, **options)`, in float32 on this model's device.

        Args:
            free: For the first inputs, the axes whose length may change from call to call. Any
                other change of shape converts the graph again.
            exact: Never lower the precision, as coordinates need more than bfloat16's 8 bits.
            int8: The name of a submodule to run in 8 bits, on a CPU that gains by that. The graph's
                only input must be a picture [1, 3, H, W].
        """
        check_cancelled()
        if self.is_converted:
            axes, int8 = [*free, *[()] * len(inputs)], int8 if has_int8() else ""
            shapes = [
                [-1 if axis in own else length for axis, length in enumerate(each.shape)]
                for each, own in zip(inputs, axes, strict=False)
            ]
            if request := self._request(graph, inputs, shapes, exact or bool(int8), int8, options):
                arrays = [each.contiguous().numpy() for each in inputs]
                results = request.infer(arrays, share_inputs=True).to_tuple()
                return [torch.from_numpy(each) for each in results]
        lowers = self.runtime == "auto" and self.device.type == "cuda" and not exact
        with torch.autocast(self.device.type, torch.bfloat16, lowers and has_bfloat16("cuda")):
            outputs = graph(self.module, *(each.to(self.device) for each in inputs), **options)
        return [each.float() for each in outputs]

    def _request(
        self,
        graph: Graph,
        inputs: Sequence[Tensor],
        shapes: Any,
        exact: bool,
        int8: str,
        options: Any,
    ) -> Any:
        """Returns: OpenVINO's handle on the graph, or None if it cannot be converted."""
        call = json.dumps([_code_of(graph), shapes, exact, int8, options])
        if call not in self._compiled:
            settings = _arithmetic(exact) | {
                "INFERENCE_NUM_THREADS": torch.get_num_threads(),
                "ENABLE_CPU_PINNING": False,  # Several processes would all take the first cores.
            }

            def convert() -> bytes:
                logger.warning("converting %s (%s) for this CPU, once", self.name, graph.__name__)
                module = _Traced(self._load() if int8 else self.module, graph, options)
                if int8:
                    size = (_CALIBRATION_SIDE if x < 0 else x for x in shapes[0][2:])
                    quantize(module.module.get_submodule(int8), module, *size)
                try:
                    compiled = _core().compile_model(
                        _convert(module, inputs, shapes), "CPU", settings
                    )
                except Exception as error:  # Its errors share no base class.
                    raise _Unconvertible(str(error).strip().partition("\n")[0]) from error
                vars(self).pop("_module", None)  # From now on it only takes up memory.
                return compiled.export_model().getvalue()

            try:
                key = digest(self._identity, call, _processor(), _arithmetic(exact))
                blob = _made_once(key, convert)
                shared = _openvino().Tensor(np.frombuffer(blob, np.uint8), shared_memory=True)
                request = _core().import_model(shared, "CPU", settings).create_infer_request()
            except _Unconvertible as error:
                logger.warning(
                    "%s runs in PyTorch, as it cannot be converted: %s", self.name, error
                )
                request = shared = None
            self._compiled[call] = request, shared  # The request reads its weights from there.
        return self._compiled[call][0]


def fast_tokenizer(model: PublicModel, max_tokens: int) -> Any:
    """The model's tokenizer, which pads and truncates, without importing `transformers`."""
    from tokenizers import Tokenizer

    saved, padding = model.facts(_saved_tokenizer)
    tokenizer = Tokenizer.from_str(saved)
    tokenizer.enable_padding(pad_id=padding)
    tokenizer.enable_truncation(max_tokens)
    return tokenizer


def _saved_tokenizer(model: PublicModel) -> list[Any]:
    from transformers import AutoTokenizer, TokenizersBackend

    # The first SigLIP's own class needs SentencePiece, but its tokenizer.json does the same.
    kind = TokenizersBackend if model.config.get("model_type") == "siglip" else AutoTokenizer
    tokenizer = load_pretrained(kind, model.name)
    return [tokenizer.backend_tokenizer.to_str(), tokenizer.pad_token_id]


class _Unconvertible(Exception):
    pass


class _Traced(nn.Module):
    def __init__(self, module: nn.Module, graph: Graph, options: dict[str, Any]) -> None:
        super().__init__()
        self.module, self.graph, self.options = module, graph, options
        self.eval().requires_grad_(False)

    def forward(self, *inputs: Tensor) -> tuple[Tensor, ...]:
        return tuple(self.graph(self.module, *inputs, **self.options))


def _convert(module: nn.Module, inputs: Sequence[Tensor], shapes: list[list[int]]) -> Any:
    with quietly(), warnings.catch_warnings():
        warnings.simplefilter("ignore")  # The tracer's, about shapes.
        traced = torch.jit.trace(module, tuple(inputs), check_trace=False)
    level = logging.root.level
    try:
        return _openvino().convert_model(traced, example_input=tuple(inputs), input=shapes)
    finally:
        logging.root.setLevel(level)  # A conversion that fails leaves warnings switched off.


def _made_once(key: str, make: Callable[[], bytes]) -> memoryview:
    """Of two processes that need the same, one waits for the other. A lock dies with its holder."""
    store = converted_models()
    if (content := store.map("models", key)) is not None:
        return content
    with ExitStack() as stack:
        with suppress(OSError, NotImplementedError):  # A read-only folder, or a disk without locks.
            stack.enter_context(FileLock(store.folders["models"] / f"{key}.lock"))
        if (content := store.map("models", key)) is None:
            store.put("models", key, made := make())
            content = store.map("models", key) or memoryview(bytearray(made))
    return content


@cache
def _openvino() -> Any:
    # It reports every import and conversion to its makers, unless this package seems absent.
    previous = sys.modules.get("openvino_telemetry")
    sys.modules["openvino_telemetry"] = None  # type: ignore[assignment]
    try:
        import openvino
    finally:
        del sys.modules["openvino_telemetry"]
        if previous:
            sys.modules["openvino_telemetry"] = previous
    return openvino


@cache
def _core() -> Any:
    return _openvino().Core()


@cache
def _arithmetic(exact: bool = False) -> dict[str, Any]:
    """OpenVINO's settings that change results."""
    if exact or not has_bfloat16("cpu"):
        return {"INFERENCE_PRECISION_HINT": "f32"}
    # In bfloat16, its fused kernels get SAM 2's encoder wrong by a sixth, and are no faster.
    return {"INFERENCE_PRECISION_HINT": "bf16", "SNIPPETS_MODE": "DISABLE"}


@cache
def _processor() -> list[Any]:
    """What a compiled graph depends on. Machines of a cluster may share their home folder."""
    names = ("FULL_DEVICE_NAME", "OPTIMIZATION_CAPABILITIES")
    limits = [os.environ.get("ONEDNN_MAX_CPU_ISA"), torch.backends.cpu.get_cpu_capability()]
    return [*(_core().get_property("CPU", name) for name in names), *limits, version("openvino")]


@cache
def has_int8() -> bool:
    """Whether the CPU has VNNI. Without it, SAM 2 takes twice as long in 8 bits as in float32."""
    return torch.cpu._is_vnni_supported()


@cache
def has_bfloat16(device_type: str) -> bool:
    """Whether it has instructions for that. Without them, bfloat16 is slower than float32."""
    if device_type == "cpu":
        return "BF16" in _core().get_property("CPU", "OPTIMIZATION_CAPABILITIES")
    return device_type == "cuda" and torch.cuda.is_bf16_supported(including_emulation=False)
