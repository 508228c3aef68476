"""Asking a vision-language model one thing, and reading what it was sent."""

from concurrent.futures import ThreadPoolExecutor

from mevis_ext.modeling.selectors.vlm.chat import Chat, take_turns

KEY = "sk-a-key-for-these-tests"


def pictures(request):
    return sum(part["type"] == "image_url" for part in request["messages"][-1]["content"])


def ask(model, work):
    with ThreadPoolExecutor(1) as senders:
        return take_turns([work(Chat(model, None, senders))])[0]
