"""The two applications: the API, and a worker's probes."""

from importlib.metadata import version
from typing import Any

from fastapi import FastAPI

from feynman_engine.callbacks.settings import CallbackSettings
from feynman_engine.db.connection import Database
from feynman_engine.evaluation.router import Router
from feynman_engine.http.callbacks import add_webhook_routes
from feynman_engine.http.callbacks_operations import add_actuator_routes, add_dead_letter_routes
from feynman_engine.http.envelope import Envelope
from feynman_engine.http.errors import install_error_handlers
from feynman_engine.http.evaluations import add_evaluation_routes
from feynman_engine.http.learning import add_learning_routes
from feynman_engine.http.operations import add_operations_routes
from feynman_engine.http.rate_limit import RateLimit
from feynman_engine.http.signed_in import SECURITY_SCHEMES, signed_in_router
from feynman_engine.jobs.queue import JobQueue
from feynman_engine.settings import ApiSettings, EngineMode, Settings


class _App(FastAPI):
    def openapi(self) -> dict[str, Any]:
        """FastAPI documents a 422 that we answer as 400."""
        self.version = version("feynman-signoff")
        document = super().openapi()
        for path in document["paths"].values():
            for operation in path.values():
                operation["responses"].pop("422", None)
        for unused in ("HTTPValidationError", "ValidationError"):
            document["components"]["schemas"].pop(unused, None)
        document["components"]["securitySchemes"] = SECURITY_SCHEMES
        return document


def probes_app(db: Database, queue: JobQueue | None) -> FastAPI:
    app = _App(
        title="Feynman engine",
        docs_url=None,  # its page loads scripts from another host
        redoc_url=None,
        redirect_slashes=False,
        generate_unique_id_function=lambda route: route.name,
    )
    app.add_middleware(Envelope)
    install_error_handlers(app)
    add_operations_routes(app.router, db, queue)
    return app


def api_app(
    db: Database, queue: JobQueue, settings: Settings, api: ApiSettings, callbacks: CallbackSettings | None
) -> FastAPI:
    # A unified submission needs only the database: the outbox keeps it until the queue is back.
    app = probes_app(db, None if settings.feynman_engine_mode is EngineMode.UNIFIED else queue)
    routes = signed_in_router(api.jwt_secret.get_secret_value())
    rate = RateLimit("evaluations", api.feynman_rate_limit, settings.redis_url)
    add_evaluation_routes(routes, db, queue, Router(db, queue, settings), rate)
    add_learning_routes(routes, db)
    if callbacks:
        add_webhook_routes(app.router, db, callbacks, settings.redis_url)
        add_actuator_routes(app.router, db)
        add_dead_letter_routes(routes, db)
    app.include_router(routes)
    return app
