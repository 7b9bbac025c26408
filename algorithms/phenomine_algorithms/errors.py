"""The one error that is shown to users as it is."""


class InputError(ValueError):
    """The data or a setting cannot be used. The message names the cause and the place."""

    def __init__(self, message: str, *, field: str | None = None) -> None:
        super().__init__(message)
        self.field = field  # the parameter to change, so that a form can show the message beside it
