"""Each pipeline's default settings and presets, written as configs."""

from . import deeptag, modn

PIPELINES = {"modn": modn, "deeptag": deeptag}
