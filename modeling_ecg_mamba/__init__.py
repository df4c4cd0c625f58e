"""All that a checkpoint needs to run. The folder is flat, so that it can travel to the Hub."""

from .ecg_api import *  # noqa: F403
from .ecg_api import __all__ as __all__
