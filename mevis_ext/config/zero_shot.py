"""The keys of the stages that need no training."""

from detectron2.config import CfgNode


def add_zero_shot_config(cfg: CfgNode) -> None:
    # "fast" detects half as often, links by boxes alone and shows every model smaller pictures.
    # "best" draws every frame, at a larger size and in full precision.
    cfg.MODEL.QUALITY = "balanced"

    tracker = cfg.MODEL.DETECTOR_TRACKER = CfgNode()
    # A `transformers` object detector of closed or open vocabulary, by hub id or folder.
    tracker.DETECTOR = "facebook/detr-resnet-50"
    # What an open-vocabulary detector looks for, besides the nouns of the sentences.
    tracker.VOCABULARY = ()
    # About how many frames a second it detects on. Boxes in between are interpolated.
    tracker.FPS = 5.0
    # A detection with this score may start a track. Half of it continues one.
    tracker.THRESHOLD = 0.7
    # How many seconds an object may go unseen and still keep its track.
    tracker.MAX_GAP = 2.0
    # Undo swaps at crossings, and know an object again after a longer gap, an absence or a cut.
    tracker.REIDENTIFY = False
    # Where a frame has many small things, detect again on enlarged tiles of it.
    tracker.TILES = False
    # A CPU with VNNI runs DETR's backbone in 8 bits, under MODEL.RUNTIME auto.
    tracker.INT8 = False

    searching = cfg.MODEL.OPEN_WORLD_TRACKER = CfgNode()
    # The most frames that are searched for a thing which the detector has not found.
    searching.SEARCH_FRAMES = 12
    # The most of the things found there that are followed through the video, for one phrase.
    searching.FOLLOWED = 8
    # The OWL-ViT model that searches, also for parts on their owners, by hub id or folder.
    searching.SEARCH_DETECTOR = "google/owlvit-base-patch32"
    # Where things of one kind touch, SAM 2's masks decide which is which, and not their boxes.
    searching.LINK_BY_MASKS = True
    # What moves against the background is a candidate, though the detector has not found it.
    searching.MOVERS = True

    # The SigLIP or SigLIP 2 model that looks at tracks, by hub id or folder.
    cfg.MODEL.IMAGE_TEXT = CfgNode({"MODEL": "google/siglip2-base-patch16-224"})

    reader = cfg.MODEL.READER = CfgNode()
    # The file that configs/reader.yaml writes. Empty: the one that comes with this package.
    reader.WEIGHTS = ""
    # The sentence encoder that those weights were trained on, by hub id or folder.
    reader.TEXT_ENCODER = "sentence-transformers/all-MiniLM-L6-v2"
    # How many sentences are generated to train on.
    reader.SENTENCES = 90000
    # A JSON file of real ones to train on too: by video, a list of each object's sentences.
    reader.REAL_SENTENCES = ""

    ranker = cfg.MODEL.RANKER = CfgNode()
    # The file that configs/ranker.yaml writes. Empty: the one that comes with this package.
    ranker.WEIGHTS = ""
    # "frozen"; or with a frozen tracker, "fine_tune" those weights or fit it "from_scratch".
    ranker.MODE = "frozen"
    # In fitting: the cost of each weight's squared change, and the tables in each step.
    ranker.STIFFNESS = 0.000015
    ranker.BATCH = 256
    # The weight of a sentence without a target. They are rarer in use than among the examples.
    ranker.NONE_WEIGHT = 0.75
    # That of the ranking's loss. Few sentences have close rivals, so its curves must stay plainer.
    ranker.RANK_WEIGHT = 0.3
    # The share of the training videos in which a target is hidden from the detector, and sought.
    ranker.SEARCHED_SHARE = 0.15
    # How many videos are simulated, and on how many of those the data set's objects are pasted.
    ranker.SIMULATED_VIDEOS = 1500
    ranker.PASTED_VIDEOS = 50
    # The share of their sentences that say something else than the boxes show.
    ranker.UNRELIABLE = 0.2

    motion = cfg.MODEL.MOTION_MODEL = CfgNode()
    # The file that configs/motion.yaml writes. Empty: the one that comes with this package.
    motion.WEIGHTS = ""
    # How many trajectories are simulated to train on.
    motion.TRAJECTORIES = 80000

    sam3 = cfg.MODEL.SAM3_TRACKER = CfgNode()
    # A SAM 3 video model, by hub id or folder.
    sam3.MODEL = "facebook/sam3"

    selector = cfg.MODEL.RULE_SELECTOR = CfgNode()
    # The sentence encoder that matches words by meaning, by hub id or folder.
    selector.TEXT_ENCODER = "sentence-transformers/all-MiniLM-L6-v2"

    renderer = cfg.MODEL.SAM2_RENDERER = CfgNode()
    # A SAM 2 or EdgeTAM video model, by hub id or folder.
    renderer.MODEL = "facebook/sam2.1-hiera-tiny"
    # The side of the square that it sees: a multiple of 32. 0: by MODEL.QUALITY and the device.
    renderer.IMAGE_SIZE = 0
    # How many recent frames it remembers of each object, up to 6. 0: 2 on a CPU, else 6.
    renderer.MEMORY_FRAMES = 0
    # About how many frames a second it draws, and more where motion needs them. Optical flow
    # carries the masks to those between. 0: it draws every frame.
    renderer.FPS = 0.0
    # A CPU with VNNI runs its encoder in 8 bits, under MODEL.RUNTIME auto.
    renderer.INT8 = False
    # What prompts it: "box", or "mask" for the tracker's own mask wherever there is one.
    renderer.PROMPT = "box"
