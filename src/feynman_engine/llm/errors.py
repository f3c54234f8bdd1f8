"""How a call to the model fails."""


class ModelError(Exception):
    """The model gave no answer.

    The message is ours alone: a provider's error text can echo the key or the learner's words.
    """

    def __init__(
        self,
        code: str,
        message: str,
        *,
        retryable: bool,
        retry_after: float = 0.0,
        ends_attempt: bool = False,
    ) -> None:
        super().__init__(message)
        self.code = code
        self.retryable = retryable
        self.retry_after = retry_after
        self.ends_attempt = ends_attempt
        """Like invalid output, it is paid for in full: it costs an attempt, not a retry (E16)."""
