"""Designs whose work takes several transactions, or reaches another service."""

import uuid

import psycopg
from psycopg.types.json import Jsonb

from tests.generated.database import styled
from tests.generated.design import KEY, Design, Refusal, UpstreamError


class Outbox(Design):
    schema = """
        create table @orders ($id, reference text unique, $times);
        create table @items ($id, order_id $ref references @orders, sku text, $times);
        create table @outbox ($id, payload jsonb, sent_at timestamptz, $times)"""
    faults = {
        "event apart": "The event is stored after the order has been committed",
        "dual write": "There is no outbox: the request publishes after its commit",
        "marked first": "The event is marked as sent before it is sent",
        "no event id": "The receiver is given nothing to know a repeat by",
        "relay dies": "The relay survives the partner's errors, but not the database's",
    }

    @property
    def survives(self):
        return (UpstreamError, OSError) if self.has("relay dies") else Exception

    def operations(self):
        return {"order": self.post("/order", key=KEY, skus=["mug", "cap", "pen"][: self.style.lines])}

    def order(self, db, key, skus):
        with db.transaction():
            if not (order := db.insert("orders", "(reference) do nothing", reference=key)):
                return 200, {}
            for sku in skus:
                db.insert("items", order_id=order, sku=sku)
            if self.has("event apart"):
                db.commit_and_go_on()
            event = {"type": "order.placed", "order": str(order)}
            if not self.has("dual write"):
                db.insert("outbox", payload=Jsonb(event))
        if self.has("dual write"):
            self.call("/events", event, order)
        return 201, {"id": order}

    def work(self, db):
        with db.transaction():
            due = "select id, payload from @outbox where sent_at is null order by id limit 1 for update skip locked"
            if not (found := db.row(due)):
                return False
            event, payload = found
            if self.style.flavour:
                db.update("outbox", "sent_at = now() where id = %s", event)
            else:
                db.execute("delete from @outbox where id = %s", event)
            if self.has("marked first"):
                db.commit_and_go_on()
            if self.has("no event id"):
                self.call("/events", payload)
            elif self.style.key_in == "header":
                self.call("/events", payload, event)
            else:
                self.call("/events", {"event_id": event, **payload})
        return True


class Lease(Design):
    schema = """
        create table @jobs ($id, source text unique, state text, holder text, held_until timestamptz,
            attempts integer default 0, $times);
        create table @exports ($id, job_id $ref references @jobs, size integer, $times)"""
    faults = {
        "never expires": "A job whose worker has gone stays `running` for ever",
        "claimed twice": "A job is read and then marked, with no lock and no guard",
        "result apart": "The result is committed before the job is marked as done",
        "done first": "The job is marked as done before its result is stored",
    }

    def operations(self):
        return {"export": self.post("/export", source="orders-2031.csv")}

    def bookkeeping(self):
        """No clean run can teach that a second attempt is counted."""
        table = styled("@jobs", self.style).replace('"', "")
        return [f"{table}.attempts"] if self.style.flavour else []

    def export(self, db, source):
        with db.transaction():
            return 202, {"id": db.insert("jobs", "(source) do nothing", source=source, state="queued")}

    def work(self, db):
        holder = str(uuid.uuid4())
        if not (claimed := self._claim(db, holder)):
            return False
        job, source = claimed
        with db.transaction():
            if self.has("result apart"):
                db.insert("exports", job_id=job, size=len(source))
                db.commit_and_go_on()
            guard = ("", ()) if self.has("claimed twice") else (" and holder = %s", (holder,))
            finish = f"state = 'done', held_until = null where id = %s{guard[0]}"
            if db.update("jobs", finish, job, *guard[1]).rowcount and not self.has("result apart"):
                if self.has("done first"):
                    db.commit_and_go_on()
                db.insert("exports", job_id=job, size=len(source))
        return True

    def _claim(self, db, holder):
        expired = "" if self.has("never expires") else " or (state = 'running' and held_until < now())"
        due = f"select id from @jobs where state = 'queued'{expired} limit 1"
        count = ", attempts = attempts + 1" if self.style.flavour else ""
        take = f"state = 'running', holder = %s, held_until = now() + interval '1 second'{count} where id ="
        if self.has("claimed twice"):
            job = db.value(due)
            return job and db.update("jobs", f"{take} %s returning id, source", holder, job).fetchone()
        return db.update(
            "jobs", f"{take} ({due} for update skip locked) returning id, source", holder
        ).fetchone()


class Saga(Design):
    """Holds a seat, charges a card, and gives the seat back if the card is declined. A retry resumes it."""

    schema = """
        create table @flights ($id, code text unique, seats integer, $times);
        create table @trips ($id, reference text unique, state text, charge text, $times)"""
    faults = {
        "no key": "The charge has no idempotency key",
        "new key each time": "The charge's key is made anew for each attempt",
        "not resumed": "A retry finds the unfinished trip, and reports it as booked",
        "compensation lost": "An error in giving the seat back is ignored",
        "compensated twice": "The seat is given back whether or not this request cancelled the trip",
    }

    def seed(self, db):
        db.insert("flights", code="OSL1", seats=5)

    def operations(self):
        return {
            "book": self.post("/book", key=KEY, flight="OSL1", card="good"),
            "book with a bad card": self.post("/book", key=KEY[:-2] + "00", flight="OSL1", card="bad"),
        }

    def book(self, db, key, flight, card):
        with db.transaction():
            is_new = db.insert("trips", "(reference) do nothing", reference=key, state="held")
            if (
                is_new
                and not db.update(
                    "flights", "seats = seats - 1 where code = %s and seats > 0", flight
                ).rowcount
            ):
                raise Refusal(409, "no seat is left")
            trip, state = db.row("select id, state from @trips where reference = %s", key)
        if state != "held" or (self.has("not resumed") and not is_new):
            return 200, {"id": trip}
        charge_key = None if self.has("no key") else uuid.uuid4() if self.has("new key each time") else trip
        if charge := self.call(f"/cards/{card}/charges", {"cents": 9900}, charge_key):
            with db.transaction():
                confirm = "state = 'booked', charge = %s where id = %s and state = 'held'"
                db.update("trips", confirm, charge["id"], trip)
        else:
            self._compensate(db, trip, flight)
        return 201, {"id": trip, "booked": bool(charge)}

    def _compensate(self, db, trip, flight):
        try:
            with db.transaction():
                cancelled = db.update("trips", "state = 'cancelled' where id = %s and state = 'held'", trip)
                if cancelled.rowcount or self.has("compensated twice"):
                    db.update("flights", "seats = seats + 1 where code = %s", flight)
        except psycopg.Error:
            if not self.has("compensation lost"):
                raise


class BackingOut(Design):
    """A saga that undoes its earlier steps at any error, so that a retry starts afresh."""

    schema = """
        create table @stock ($id, sku text unique, units integer, $times);
        create table @rentals ($id, reference text unique, state text, $times)"""
    faults = {
        "step not undone": "Backing out removes the rental, and forgets the stock",
        "deposit kept": "Each attempt holds a deposit of its own, and backing out does not release it",
    }

    def seed(self, db):
        db.insert("stock", sku="bike", units=5)

    def operations(self):
        return {"rent": self.post("/rent", key=KEY, sku="bike")}

    def rent(self, db, key, sku):
        with db.transaction():
            is_new = db.insert("rentals", "(reference) do nothing", reference=key, state="pending")
            if (
                is_new
                and not db.update("stock", "units = units - 1 where sku = %s and units > 0", sku).rowcount
            ):
                raise Refusal(409, "none is left")
            if not (
                is_new or db.row("select 1 from @rentals where reference = %s and state = 'pending'", key)
            ):
                return 200, {}
        deposit = f"/deposits/{uuid.uuid4() if self.has('deposit kept') else key}"
        try:
            self.call(deposit, {"cents": 5000}, method="PUT")
            with db.transaction():
                db.update("rentals", "state = 'active' where reference = %s and state = 'pending'", key)
        except Exception:
            self._back_out(db, key, sku, deposit)
            raise
        return 201, {}

    def _back_out(self, db, key, sku, deposit):
        with db.transaction():
            if not db.execute(
                "delete from @rentals where reference = %s and state = 'pending'", key
            ).rowcount:
                return
            if not self.has("step not undone"):
                db.update("stock", "units = units + 1 where sku = %s", sku)
            if not self.has("deposit kept"):
                self.call(deposit, {}, method="DELETE")
