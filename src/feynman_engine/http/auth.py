"""Bearer tokens: HS256, the user in `sub`, and `exp` required."""

from dataclasses import dataclass

import jwt
from starlette.exceptions import HTTPException

from feynman_engine.settings import SettingsError
from feynman_engine.text import is_storable, trim

MAX_ID_LENGTH = 200


@dataclass(frozen=True, slots=True)
class Caller:
    user_id: str
    is_admin: bool


def load_key(secret: str) -> jwt.Key:
    try:
        return jwt.Key.load(secret, "HS256")
    except jwt.InvalidKeyError:
        raise SettingsError(
            "JWT_SECRET: must be a shared secret for HS256, not a public or private key"
        ) from None


def authenticate(header: str | None, key: jwt.Key) -> Caller:
    scheme, _, token = (header or "").partition(" ")
    if scheme.lower() != "bearer" or not token.strip():
        raise _unauthorized("Send a token as 'Authorization: Bearer <JWT>'")
    try:
        # `iat` only informs, and an issuer whose clock is a second ahead would have fresh tokens refused.
        claims = jwt.decode(
            token.strip(),
            key,
            algorithms=["HS256"],
            options={"require": ["exp", "sub"], "verify_iat": False},
        )
    except jwt.ExpiredSignatureError:
        raise _unauthorized("The token has expired") from None
    except jwt.MissingRequiredClaimError as error:
        raise _unauthorized(f"The token has no '{error.claim}' claim") from None
    except (jwt.PyJWTError, ValueError, TypeError, OverflowError, RecursionError):
        raise _unauthorized("The token is not valid") from None
    user = claims["sub"]
    if not (isinstance(user, str) and trim(user) and is_storable(user) and len(user) <= MAX_ID_LENGTH):
        raise _unauthorized(f"The token's 'sub' must be text of 1 to {MAX_ID_LENGTH} characters")
    return Caller(user, is_admin=claims.get("role") == "admin")


def _unauthorized(message: str) -> HTTPException:
    return HTTPException(401, message, {"WWW-Authenticate": "Bearer"})
