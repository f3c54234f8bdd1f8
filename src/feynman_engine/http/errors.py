"""Every refusal has one shape (M-AI-05 §14.3), and none repeats what the caller sent."""

from collections.abc import Mapping
from http import HTTPStatus
from typing import Any

from fastapi import FastAPI, Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from pydantic import BaseModel, Field
from starlette.exceptions import HTTPException

_PROBLEMS_SHOWN = 10


class ErrorBody(BaseModel):
    message: str = Field(description="What is wrong, naming the field if there is one")
    error: str = Field(description="The status in words")
    errorCode: str | None = Field(None, description="On a 500 only")


def error_response(
    status: int, message: str, headers: Mapping[str, str] | None = None, **extra: str
) -> JSONResponse:
    return JSONResponse({"message": message, "error": HTTPStatus(status).phrase, **extra}, status, headers)


def documented(*statuses: int) -> dict[int | str, dict[str, Any]]:
    return {status: {"model": ErrorBody} for status in statuses}


def install_error_handlers(app: FastAPI) -> None:
    @app.exception_handler(HTTPException)
    async def refused(_request: Request, error: HTTPException) -> JSONResponse:
        return error_response(error.status_code, error.detail, error.headers)

    @app.exception_handler(RequestValidationError)
    async def invalid(_request: Request, error: RequestValidationError) -> JSONResponse:
        return error_response(400, "; ".join(map(_describe, error.errors()[:_PROBLEMS_SHOWN])))


def _describe(problem: Mapping[str, Any]) -> str:
    place, *path = problem["loc"]
    if problem["type"] == "json_invalid":
        return f"body: not valid JSON at character {path[0]}"
    if not path:
        return f"{place}: must be a JSON object, sent as application/json"
    return f"{'.'.join(map(str, path))}: {problem['msg'].removeprefix('Value error, ')}"
