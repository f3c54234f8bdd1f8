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
        unserved: bool = False,
    ) -> None:
        super().__init__(message)
        self.code = code
        self.retryable = retryable
        self.retry_after = retry_after
        self.ends_attempt = ends_attempt
        """Like invalid output, it is paid for in full: it costs an attempt, not a retry (E16)."""
        self.unserved = unserved
        """No model worked on the request, so the provider may be down for all."""


class ModelOutage(ModelError):
    """The provider is down for all, which is no fault of this request."""

    CODE = "model_outage"

    def __init__(self, retry_after: float) -> None:
        super().__init__(self.CODE, "the provider is down", retryable=True, retry_after=retry_after)


class TokenLimitMisnamed(ModelError):
    """The provider takes `max_completion_tokens`, and refuses `max_tokens`."""

    def __init__(self) -> None:
        super().__init__("model_refused", "the provider refuses max_tokens", retryable=False)
