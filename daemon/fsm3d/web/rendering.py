"""HTML for the page and for reports. Every value is escaped, so labels and notes stay text."""

from datetime import datetime, timezone

import numpy as np
from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from fsm3d.web import wording
from fsm3d.web.freshness import is_stale


def render(template: str, **values: object) -> str:
    return _environment.get_template(template).render(values)


def render_part(name: str, *values: object) -> str:
    """One macro of parts.html."""
    return str(getattr(_environment.get_template("parts.html").module, name)(*values))


def render_control(name: str, *values: object) -> str:
    """One macro of controls.html."""
    return str(getattr(_environment.get_template("controls.html").module, name)(*values))


def _figure(value: float | None) -> str:
    if value is None:
        return "–"
    return np.format_float_positional(value, precision=3, fractional=False, trim="-")


def _moment(when: datetime | float) -> Markup:
    """In UTC, until charts.js rewrites it for the reader."""
    utc = datetime.fromtimestamp(when.timestamp() if isinstance(when, datetime) else when, timezone.utc)
    return Markup('<time datetime="{}">{}</time>').format(f"{utc:%FT%TZ}", f"{utc:%F %T} UTC")


_environment = Environment(
    loader=PackageLoader(__package__),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
    auto_reload=False,
)
_environment.filters.update(
    headline=wording.headline,
    tone=wording.tone,
    worst_first=wording.worst_first,
    detail=wording.event_detail,
    duration=wording.duration,
    sentence=lambda text: text[:1].upper() + text[1:],
    figure=_figure,
    moment=_moment,
)
_environment.tests.update(normal=wording.is_normal, stale=is_stale)
