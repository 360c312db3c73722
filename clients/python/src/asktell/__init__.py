"""A client for asktell, the ask/tell Bayesian optimization service. Start with `Client`."""

from ._client import Client
from ._errors import AsktellError, AsktellWarning, Unreachable
from ._study import Study
from ._trial import Trial

__version__ = "0.1.0"
__all__ = ["AsktellError", "AsktellWarning", "Client", "Study", "Trial", "Unreachable"]
