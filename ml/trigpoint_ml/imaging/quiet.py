"""Keep the parsers' complaints out of logs: they quote header values, which are patient data."""

import logging
import warnings


def silence_parsers() -> None:
    """Lasting and process-wide, since `warnings.catch_warnings` is not safe among threads."""
    warnings.filterwarnings("ignore", module=r"(pydicom|PIL)\.")
    for library in ("pydicom", "PIL"):
        logger = logging.getLogger(library)
        logger.handlers = [logging.NullHandler()]
        logger.propagate = False
