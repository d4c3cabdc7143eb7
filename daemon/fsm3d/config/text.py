"""Text from the configuration that ends up in topics, folder names and alerts."""

import re
from typing import Annotated

from pydantic import AfterValidator, BeforeValidator, Field, HttpUrl

from fsm3.errors import UserError

MAX_TAGS = 16
MAX_TAG_LENGTH = 200


def check_name(name: str) -> str:
    # These names become topic levels and folder names.
    if not re.fullmatch(r"[^\W_][\w-]{0,63}", name):
        raise UserError(f"{name!r} cannot be a name: use up to 64 letters, digits, '_' and '-'")
    return name


def _plain_topic(topic: str) -> str:
    if not topic.isprintable() or set(topic) & {"+", "#"}:
        raise ValueError(f"{topic!r} must be one topic, with no wildcard or control character")
    return topic


def _topic_prefix(prefix: str) -> str:
    if _plain_topic(prefix).startswith("$") or not all(prefix.removesuffix("/").split("/")):
        raise ValueError(f"{prefix!r} cannot start a topic: write it like plant7/vibration")
    return prefix.removesuffix("/")


def _one_level(topic: str) -> str:
    if "/" in _plain_topic(topic):
        raise ValueError(f"{topic!r} must not hold a '/'")
    return topic


def _tag_value(value: object) -> str:
    """An equipment number is as likely to be typed without quotes as with them."""
    text = str(value) if type(value) is int else value
    if not (isinstance(text, str) and text.isprintable() and len(text) <= MAX_TAG_LENGTH):
        raise ValueError(f"write it in quotes, in at most {MAX_TAG_LENGTH} printable characters")
    return text


def _link_base(url: HttpUrl) -> HttpUrl:
    if url.username or url.password or url.query or url.fragment:
        raise ValueError("it goes into every alert: leave out any login, and anything from ? or # on")
    return url


Name = Annotated[str, AfterValidator(check_name)]
_TopicText = Annotated[str, Field(min_length=1, max_length=256)]
Topic = Annotated[_TopicText, AfterValidator(_plain_topic)]
SparkplugId = Annotated[_TopicText, AfterValidator(_one_level)]
Tags = Annotated[dict[Name, Annotated[str, BeforeValidator(_tag_value)]], Field(max_length=MAX_TAGS)]
TopicPrefix = Annotated[_TopicText, AfterValidator(_topic_prefix)]
LinkBase = Annotated[HttpUrl, AfterValidator(_link_base)]
