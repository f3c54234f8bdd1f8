"""A learner's knowledge items, focus items and review cards."""

from typing import Any

from fastapi import APIRouter, Request
from sqlalchemy import select

from feynman_engine.db.connection import Database
from feynman_engine.db.tables import focus_item, knowledge_item, review_card
from feynman_engine.evaluation.knowledge import ITEMS, create_item
from feynman_engine.http.bodies import FocusItemView, KnowledgeItemBody, KnowledgeItemView, ReviewCardView
from feynman_engine.http.errors import documented
from feynman_engine.http.paging import Cursor, Limit, Page, read_page
from feynman_engine.http.signed_in import caller_of


def add_learning_routes(api: APIRouter, db: Database) -> None:
    @api.post(
        "/knowledge-items", status_code=201, response_model=KnowledgeItemView, responses=documented(400, 413)
    )
    async def create_knowledge_item(body: KnowledgeItemBody, request: Request) -> Any:
        values = body.model_dump()
        materials = values.pop("reference_materials")
        return await create_item(db, {**values, "user_id": caller_of(request).user_id}, materials)

    @api.get("/knowledge-items", response_model=Page[KnowledgeItemView], responses=documented(400))
    async def list_knowledge_items(request: Request, limit: Limit = 20, cursor: Cursor = None) -> Any:
        return await read_page(db, ITEMS, knowledge_item, caller_of(request).user_id, limit, cursor)

    @api.get("/focus-items", response_model=Page[FocusItemView], responses=documented(400))
    async def list_focus_items(request: Request, limit: Limit = 20, cursor: Cursor = None) -> Any:
        return await read_page(db, select(focus_item), focus_item, caller_of(request).user_id, limit, cursor)

    @api.get("/review-cards", response_model=Page[ReviewCardView], responses=documented(400))
    async def list_review_cards(request: Request, limit: Limit = 20, cursor: Cursor = None) -> Any:
        return await read_page(
            db, select(review_card), review_card, caller_of(request).user_id, limit, cursor
        )
