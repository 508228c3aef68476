"""The config keys, and reading config files."""

from mevis_ext.config.defaults import add_mevis_config
from mevis_ext.config.loading import default_config, load_config

__all__ = ["add_mevis_config", "default_config", "load_config"]
