"""Self-contained HTML: escaped text, inline style and inline pictures."""

import base64
from functools import cache

import jinja2

import otsuseg
from otsuseg.images import Image, encode_jpeg


def render_page(template: str, **values: object) -> str:
    return _environment().get_template(template).render(version=otsuseg.__version__, **values)


def data_url(content: bytes, media_type: str = "image/png") -> str:
    return f"data:{media_type};base64,{base64.b64encode(content).decode()}"


def picture_url(image: Image) -> str:
    return data_url(encode_jpeg(image), "image/jpeg")


@cache
def _environment() -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("otsuseg.reports"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters["thousands"] = "{:,}".format
    return environment
