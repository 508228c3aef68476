"""Pictures and text for language models with vision.

Four modules stand alone: `chat_tokenizer`, `caption_dataset`, `sbu_regions` and
`molmo_processor`. `sources` turns their formats into the one `Batch` that the describer takes.
Nothing is imported here, since some of them need the `multimodal` extra.
"""

# The label of a token that is not supervised, and the position of a cell that feeds no token.
IGNORE_INDEX = -100
