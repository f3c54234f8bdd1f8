"""Designs in which a request that comes twice must count once."""

import base64
import hashlib
import secrets
from datetime import UTC, datetime, timedelta

from psycopg.errors import UniqueViolation
from psycopg.types.json import Jsonb

from tests.generated.design import KEY, Design, Refusal


class IdempotencyKey(Design):
    faults = {
        "no unique index": "The key is looked up and then inserted, and nothing makes it unique",
        "conflict unhandled": "The key is looked up and then inserted, and the index's error becomes a 500",
        "key first": "The key is committed before the work, so a retry skips work that was never done",
        "key last": "The key is stored after the work has been committed",
    }

    @property
    def schema(self):
        unique = "" if self.has("no unique index") else "unique"
        return f"""
            create table @wallets ($id, owner text unique, balance numeric(12, 2), $times);
            create table @top_ups ($id, wallet_id $ref references @wallets, amount numeric(12, 2), $times);
            create table @request_keys ($id, key text {unique}, response jsonb, $times)"""

    def seed(self, db):
        db.insert("wallets", owner="ada", balance=10)

    def operations(self):
        return {"top up": self.post("/top_up", key=KEY, owner="ada", amount=25)}

    def top_up(self, db, key, owner, amount):
        stored = "select response from @request_keys where key = %s"
        looks_first = self.has("no unique index") or self.has("conflict unhandled")
        with db.transaction():
            if looks_first or self.has("key last"):
                is_new = not db.row(stored, key)
                if is_new and looks_first:
                    db.insert("request_keys", key=key)
            else:
                is_new = db.insert("request_keys", "(key) do nothing", key=key)
            if not is_new:
                return 200, db.value(stored, key)
            if self.has("key first"):
                db.commit_and_go_on()
            credit = "balance = balance + %s where owner = %s returning id, balance"
            wallet = db.update("wallets", credit, amount, owner).fetchone()
            if not wallet:
                raise Refusal(404, "no such wallet")
            top_up = db.insert("top_ups", wallet_id=wallet[0], amount=amount)
            response = {"id": top_up if isinstance(top_up, int) else str(top_up), "balance": str(wallet[1])}
            if self.has("key last"):
                db.commit_and_go_on()
                db.insert("request_keys", "(key) do nothing", key=key, response=Jsonb(response))
            else:
                db.update("request_keys", "response = %s where key = %s", Jsonb(response), key)
        return 201, response


class Upsert(Design):
    faults = {
        "no unique index": "Get or create, with nothing to keep two from creating",
        "conflict unhandled": "Get or create, where the loser's unique violation becomes a 500",
        "merged in memory": "The stored document is read, merged and written back with no lock",
    }

    @property
    def schema(self):
        unique = "" if self.has("no unique index") else "unique"
        return f"create table @contacts ($id, email text {unique}, traits jsonb, $times)"

    def operations(self):
        return {
            "set plan": self.post("/identify", email="ada@example.com", traits={"plan": "pro"}),
            "set city": self.post("/identify", email="ada@example.com", traits={"city": "Oslo"}),
        }

    def identify(self, db, email, traits):
        merge = "(email) do update set traits = @contacts.traits || excluded.traits"
        with db.transaction():
            if self.has("merged in memory"):
                traits = (db.value("select traits from @contacts where email = %s", email) or {}) | traits
                merge = "(email) do update set traits = excluded.traits"
            elif self.has("no unique index") or self.has("conflict unhandled"):
                if db.update(
                    "contacts", "traits = traits || %s where email = %s", Jsonb(traits), email
                ).rowcount:
                    return 200, {}
                merge = ""
            return 200, {"id": db.insert("contacts", merge, email=email, traits=Jsonb(traits))}


class Counter(Design):
    schema = """
        create table @posts ($id, slug text unique, like_count integer, $times);
        create table @likes ($id, post_id $ref references @posts, user_name text, $times,
            unique (post_id, user_name))"""
    faults = {
        "lost update": "The count is read, raised in memory and written back",
        "counted apart": "The count is raised in a second transaction",
        "recounted": "The count is set from a count(*), which cannot see a neighbour's uncommitted row",
        "always counted": "The count is raised unless an earlier look found the like, even if the insert did nothing",
    }

    def seed(self, db):
        db.insert("posts", slug="hello", like_count=0)

    def operations(self):
        return {"like": self.post("/like", post="hello", user_name="ada")}

    def like(self, db, post, user_name):
        with db.transaction():
            found = db.row("select id, like_count from @posts where slug = %s", post)
            if not found:
                raise Refusal(404, "no such post")
            post, count = found
            if db.row("select 1 from @likes where post_id = %s and user_name = %s", post, user_name):
                return 200, {}
            is_new = db.insert("likes", "do nothing", post_id=post, user_name=user_name)
            if self.has("counted apart"):
                db.commit_and_go_on()
            if self.has("recounted"):
                count = db.value("select count(*) from @likes where post_id = %s", post)
                db.update("posts", "like_count = %s where id = %s", count, post)
            elif is_new and self.has("lost update"):
                db.update("posts", "like_count = %s where id = %s", count + 1, post)
            elif is_new or self.has("always counted"):
                db.update("posts", "like_count = like_count + 1 where id = %s", post)
        return 201, {}


class SignUp(Design):
    faults = {
        "team apart": "The user is committed before the team is made",
        "no unique index": "Only the application checks that the address is free",
        "conflict unhandled": "The loser of two sign-ups gets a 500",
        "mail before commit": "The welcome mail is sent inside the transaction",
    }

    @property
    def schema(self):
        unique = "" if self.has("no unique index") else "unique"
        return f"""
            create table @users ($id, email text {unique}, password_hash text, confirm_code text,
                confirm_by timestamptz, $times);
            create table @teams ($id, name text, $times);
            create table @members ($id, team_id $ref references @teams, user_id $ref references @users, $times)"""

    def operations(self):
        return {
            "sign up": self.post("/sign_up", email="ada@example.com", password="correct horse", team="Acme")
        }

    def sign_up(self, db, email, password, team):
        code = [secrets.token_urlsafe(24), f"{secrets.randbelow(10**6):06}", secrets.token_hex(4)]
        try:
            with db.transaction():
                if db.row("select 1 from @users where email = %s", email):
                    raise Refusal(409, "the address is taken")
                user = db.insert(
                    "users",
                    email=email,
                    password_hash=self._hash(password),
                    confirm_code=code[self.style.flavour],
                    confirm_by=datetime.now(UTC) + timedelta(days=1),
                )
                if self.has("team apart"):
                    db.commit_and_go_on()
                if self.has("mail before commit"):
                    self.call("/mails", {"to": email, "template": "welcome"})
                db.insert("members", team_id=db.insert("teams", name=team), user_id=user)
        except UniqueViolation:
            if self.has("conflict unhandled"):
                raise
            raise Refusal(409, "the address is taken") from None
        return 201, {"id": user}

    def _hash(self, password):
        """In the forms that Django, Argon2 and Werkzeug store. The rounds are few, to save time."""
        salt = secrets.token_bytes(16)
        digest = hashlib.pbkdf2_hmac("sha256", password.encode(), salt, 100)
        salt_text, text = (base64.b64encode(part).decode() for part in (salt, digest))
        return [
            f"pbkdf2_sha256$100${salt.hex()}${text}",
            f"$pbkdf2-sha256$i=100${salt_text.rstrip('=')}${text.rstrip('=')}",
            f"pbkdf2:sha256:100${salt.hex()}${digest.hex()}",
        ][self.style.flavour]
