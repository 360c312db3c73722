"""What the client raises and warns with."""

from collections.abc import Sequence


class AsktellError(Exception):
    """The service refused a request. The message is the service's own."""

    def __init__(
        self,
        detail: str,
        status: int | None = None,
        code: str = "",
        errors: Sequence[dict[str, str]] = (),
        retry_after: float | None = None,
    ) -> None:
        super().__init__(detail)
        self.detail = detail
        self.status = status
        #: A stable name, such as "invalid" or "budget_reached".
        self.code = code
        #: A `path` and a `message` for each field at fault.
        self.errors = list(errors)
        #: Seconds after which the same request may succeed.
        self.retry_after = retry_after

    @property
    def _is_about_a_lost_trial(self) -> bool:
        """The trial that a call was about is gone, or its id now belongs to another."""
        return self.code in ("wrong_trial", "not_found")


class Unreachable(AsktellError):
    """No answer came."""


class AsktellWarning(UserWarning):
    """The request worked, but something in it may be a mistake."""
