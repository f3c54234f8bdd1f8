"""Designs in which two requests want the same thing."""

import hashlib
import secrets
from datetime import UTC, datetime, timedelta

from psycopg.errors import SerializationFailure

from tests.generated.design import Design, Refusal


class Serializable(Design):
    schema = "create table @bookings ($id, room text, guest text, first_day date, last_day date, $times)"
    faults = {
        "read committed": "The check for an overlap runs at the default isolation level",
        "repeatable read": "Snapshot isolation is taken to prevent write skew",
        "no retry": "A serialization failure becomes a 500",
        "mail in the loop": "The confirmation is sent inside the transaction that is retried",
    }
    TRIES = 20

    def operations(self):
        return {"book": self.post("/book", room="blue", guest="Ada", first="2031-05-01", last="2031-05-03")}

    def book(self, db, room, guest, first, last):
        level = next(filter(self.has, ["read committed", "repeatable read"]), "serializable")
        overlap = "select 1 from @bookings where room = %s and first_day <= %s and last_day >= %s"
        for _ in range(self.TRIES):
            try:
                with db.transaction(level):
                    if db.row(overlap, room, last, first):
                        raise Refusal(409, "the room is taken")
                    booking = db.insert("bookings", room=room, guest=guest, first_day=first, last_day=last)
                    if self.has("mail in the loop"):
                        self.call("/mails", {"to": guest, "template": "booked"})
                return 201, {"id": booking}
            except SerializationFailure:
                if self.has("no retry"):
                    raise
        raise Refusal(503, "try again")


class OptimisticLock(Design):
    schema = """
        create table @pages ($id, slug text unique, body text, version integer, $times);
        create table @revisions ($id, page_id $ref references @pages, body text, $times)"""
    faults = {
        "checked in memory": "The version is compared after a read, and the update does not repeat the check",
        "row count ignored": "An update that matched no row is taken for a success",
        "history apart": "The revision is stored in a second transaction",
    }

    def seed(self, db):
        db.insert("pages", slug="home", body="Hello", version=1)

    def operations(self):
        return {"edit": self.post("/edit", page="home", body="Welcome", version=1)}

    def edit(self, db, page, body, version):
        """In one flavour the client sends no version that counts, and the server's own read is the guard."""
        with db.transaction():
            found = db.row("select id, version, body from @pages where slug = %s", page)
            if not found:
                raise Refusal(404, "no such page")
            page, current, old_body = found
            if self.style.flavour and version != current:
                raise Refusal(409, "the page has changed")
            guard = "" if self.has("checked in memory") else f" and version = {current:d}"
            changed = db.update(
                "pages", f"body = %s, version = %s where id = %s{guard}", body, current + 1, page
            )
            if not (changed.rowcount or self.has("row count ignored")):
                raise Refusal(409, "the page has changed")
            if self.has("history apart"):
                db.commit_and_go_on()
            db.insert("revisions", page_id=page, body=old_body)
        return 200, {"version": current + 1}


class Transfer(Design):
    schema = """
        create table @accounts ($id, name text unique, balance bigint, $times);
        create table @entries ($id, account_id $ref references @accounts, amount bigint, $times)"""
    faults = {
        "locks out of order": "The payer is locked first, so opposite transfers deadlock",
        "overdraft": "The balance is checked with no lock",
        "lost update": "New balances are worked out from a read with no lock",
        "credit apart": "The debit is committed before the credit",
    }

    def seed(self, db):
        for name in ("ada", "bob"):
            db.insert("accounts", name=name, balance=100)

    def operations(self):
        return {
            "pay": self.post("/transfer", payer="ada", payee="bob", amount=60),
            "pay back": self.post("/transfer", payer="bob", payee="ada", amount=10),
        }

    def transfer(self, db, payer, payee, amount):
        lock = "" if self.has("overdraft") or self.has("lost update") else " for update"
        names = [payer, payee] if self.has("locks out of order") else sorted([payer, payee])
        with db.transaction():
            accounts = {
                n: db.row(f"select id, balance from @accounts where name = %s{lock}", n) for n in names
            }
            if not all(accounts.values()):
                raise Refusal(404, "no such account")
            if accounts[payer][1] < amount:
                raise Refusal(422, "not enough money")
            for name, (account, balance) in accounts.items():
                change = -amount if name == payer else amount
                if self.has("lost update"):
                    db.update("accounts", "balance = %s where id = %s", balance + change, account)
                else:
                    db.update("accounts", "balance = balance + %s where id = %s", change, account)
                db.insert("entries", account_id=account, amount=change)
                if self.has("credit apart") and name == names[0]:
                    db.commit_and_go_on()
        return 201, {}


class TokenRotation(Design):
    schema = """
        create table @tokens ($id, digest bytea unique, parent_id $ref references @tokens, expires_at timestamptz,
            used_at timestamptz, $times)"""
    faults = {
        "used twice": "The token is checked by a read, and the update does not repeat the check",
        "revoked apart": "The old token is spent before the new one is stored",
    }
    FIRST = "rt-4f9c2e7a1b8d"

    def seed(self, db):
        self._store(db, self.FIRST, None)

    def operations(self):
        return {"refresh": self.post("/refresh", token=self.FIRST)}

    def refresh(self, db, token):
        fresh, guard = secrets.token_urlsafe(32), "" if self.has("used twice") else " and used_at is null"
        valid = "select id from @tokens where digest = %s and used_at is null and expires_at > now()"
        with db.transaction():
            old = db.value(valid, hashlib.sha256(token.encode()).digest())
            if not (old and db.update("tokens", f"used_at = now() where id = %s{guard}", old).rowcount):
                raise Refusal([400, 401, 403][self.style.flavour], "invalid grant")
            if self.has("revoked apart"):
                db.commit_and_go_on()
            self._store(db, fresh, old)
        return 200, {"token": fresh}

    def _store(self, db, token, parent):
        digest, expiry = hashlib.sha256(token.encode()).digest(), datetime.now(UTC) + timedelta(days=30)
        db.insert("tokens", digest=digest, parent_id=parent, expires_at=expiry)
