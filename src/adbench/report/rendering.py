"""Pages that need no network and no other file, and in which users' text stays text."""

import base64
import io
from functools import cache
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined
from PIL import Image


@cache
def _templates() -> Environment:
    return Environment(
        loader=PackageLoader("adbench.report"), autoescape=True, undefined=StrictUndefined
    )


def render(template: str, **values: Any) -> str:
    return _templates().get_template(template).render(**values)


def data_source(kind: str, content: bytes) -> str:
    return f"data:image/{kind};base64,{base64.b64encode(content).decode()}"


def picture_source(picture: Image.Image) -> str:
    content = io.BytesIO()
    picture.save(content, "JPEG", quality=85)
    return data_source("jpeg", content.getvalue())
