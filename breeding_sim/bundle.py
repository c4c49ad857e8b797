"""Where the Snakefile, configs, models and analysis scripts are: inside a wheel, or in the checkout."""

from pathlib import Path

_PACKAGE = Path(__file__).resolve().parent
BUNDLE = _PACKAGE / "_bundle" if (_PACKAGE / "_bundle").is_dir() else _PACKAGE.parent
