"""SAM 3's video model and processor, tiny and with random weights."""

import string

import torch
import transformers as hf

SIDE = 112


def save_tiny_sam3(folder):
    small = {"intermediate_size": 32, "num_attention_heads": 2}
    layer = {"hidden_size": 128, "num_layers": 1, **small}
    backbone = {"hidden_size": 32, "num_hidden_layers": 1, "global_attn_indexes": [0], **small}
    backbone |= {"model_type": "sam3_vit_model", "window_size": 4, "pretrain_image_size": SIDE}
    vision = {
        "model_type": "sam3_vision_model",
        "backbone_config": backbone,
        "fpn_hidden_size": 128,
    }
    letters = [letter + end for letter in string.ascii_lowercase for end in ("", "</w>")]
    words = ["<|startoftext|>", *letters, "<|endoftext|>"]
    text = {"vocab_size": len(words), "hidden_size": 32, "num_hidden_layers": 1, **small}
    text |= {"projection_dim": 32, "bos_token_id": 0, "eos_token_id": len(words) - 1}
    text |= {"max_position_embeddings": 32}
    detector = hf.Sam3Config(
        vision_config=vision,
        text_config=text,
        geometry_encoder_config=layer,
        detr_encoder_config=layer,
        detr_decoder_config=layer | {"num_queries": 3},
        mask_decoder_config={"hidden_size": 128, "num_attention_heads": 2},
    )
    tracker = hf.Sam3TrackerVideoConfig(
        vision_config=vision,
        prompt_encoder_config={"hidden_size": 128},
        mask_decoder_config={"hidden_size": 128, "mlp_dim": 32, "iou_head_hidden_dim": 32},
        memory_attention_hidden_size=128,
        memory_attention_num_layers=1,
        memory_attention_feed_forward_hidden_size=32,
        memory_encoder_hidden_size=128,
        mask_downsampler_embed_dim=128,
        memory_fuser_embed_dim=128,
        memory_fuser_intermediate_dim=32,
        memory_fuser_num_layers=1,
        num_maskmem=3,
        max_object_pointers_in_encoder=4,
        max_cond_frame_num=2,
    )
    # Low enough that random weights find something, and keep it.
    config = hf.Sam3VideoConfig(
        detector_config=detector,
        tracker_config=tracker,
        low_res_mask_size=4 * SIDE // 14,
        score_threshold_detection=0.01,
        new_det_thresh=0.01,
        high_conf_thresh=0.0,
        high_iou_thresh=0.0,
        trk_assoc_iou_thresh=0.0,
        assoc_iou_thresh=0.0,
        recondition_every_nth_frame=4,
        max_num_objects=3,
    )
    config.image_size = SIDE
    torch.manual_seed(0)
    model = hf.Sam3VideoModel(config)
    with torch.no_grad():
        model.tracker_model.mask_decoder.pred_obj_score_head.proj_out.bias.fill_(5)
    model.save_pretrained(folder)
    size = {"height": SIDE, "width": SIDE}
    hf.Sam3VideoProcessor(
        hf.Sam3ImageProcessor(size=size),
        hf.Sam2VideoVideoProcessor(size=size),
        hf.CLIPTokenizer({word: number for number, word in enumerate(words)}, []),
    ).save_pretrained(folder)
    return folder
