"""The keys of the selector that asks a vision-language model."""

from detectron2.config import CfgNode


def add_vlm_config(cfg: CfgNode) -> None:
    vlm = cfg.MODEL.VLM_SELECTOR = CfgNode()
    # The address of an OpenAI-compatible server, such as http://localhost:8000/v1. Its key, if it
    # has one, is read from $MEVIS_VLM_API_KEY, and OpenAI's own from $OPENAI_API_KEY. Empty: the
    # model runs in this process.
    vlm.BASE_URL = ""
    # The server's name for the model, or else a hub id or a folder.
    vlm.MODEL = "HuggingFaceTB/SmolVLM2-500M-Video-Instruct"
    # "dialogue": the model chooses. "yes_no", for small models: it adds to the other evidence.
    # "auto": a dialogue, unless the model runs in this process and has under 3 billion parameters.
    vlm.MODE = "auto"
    # The most candidates for one sentence, besides those that the evidence chose.
    vlm.CANDIDATES = 6
    # The most frames that a dialogue starts with. Half as many are shown again with outlines.
    vlm.FRAMES = 12
    # How often the model may ask for denser frames or a closer look.
    vlm.ROUNDS = 2
    # How it writes a place: "pixels", "xy1000", "yx1000" or "xy100"; "auto": as its name suggests.
    # "none": it may not point, and the tracker searches for what is missing.
    vlm.COORDINATES = "auto"
    # It is shown what was drawn, once, and may correct its answer.
    vlm.CHECK = True
    # The run stops when so many sentences in a row have fallen back. 0: never.
    vlm.MAX_FAILURES = 5
    # The most requests under way at once, in each process.
    vlm.CONCURRENCY = 4
    # The seconds that a request may take, and how often one that fails is sent again.
    vlm.TIMEOUT = 180.0
    vlm.RETRIES = 6
    # Further fields of each request to a server, as JSON. Reasoning counts against the limit.
    vlm.REQUEST = '{"temperature": 0, "max_tokens": 8192}'
    # A folder in which each dialogue is saved with its pictures. Empty: none is.
    vlm.DIALOGUE_DIR = ""
