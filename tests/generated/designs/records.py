"""Designs in which several rows must agree."""

import queue
from contextlib import contextmanager
from datetime import date

import psycopg

from tests.generated.design import Design, Refusal


class SoftDelete(Design):
    schema = """
        create table @plans ($id, projects_used integer, $times);
        create table @projects ($id, slug text unique, deleted_at timestamptz, $times);
        create table @tasks ($id, project_id $ref references @projects, title text, deleted_at timestamptz, $times)"""
    faults = {
        "children apart": "The tasks are marked in a second transaction",
        "parent not locked": "A task can be added to a project while it is being deleted",
        "deleted twice": "Two deletions both give the quota back",
    }

    def seed(self, db):
        db.insert("plans", projects_used=3)
        project = db.insert("projects", slug="apollo")
        for number in range(self.style.lines):
            db.insert("tasks", project_id=project, title=f"Step {number}")

    def operations(self):
        return {
            "delete project": self.post("/delete", project="apollo"),
            "add task": self.post("/add", project="apollo", title="Launch"),
        }

    def delete(self, db, project):
        guard = "" if self.has("deleted twice") else " and deleted_at is null"
        with db.transaction():
            project = self._find(db, project, "")
            if not db.update("projects", f"deleted_at = now() where id = %s{guard}", project).rowcount:
                raise Refusal(404, "no such project")
            db.update("plans", "projects_used = projects_used - 1")
            if self.has("children apart"):
                db.commit_and_go_on()
            db.update("tasks", "deleted_at = now() where project_id = %s and deleted_at is null", project)
        return 200, {}

    def add(self, db, project, title):
        with db.transaction():
            project = self._find(db, project, "" if self.has("parent not locked") else " for share")
            return 201, {"id": db.insert("tasks", project_id=project, title=title)}

    def _find(self, db, slug, lock):
        if project := db.value(
            f"select id from @projects where slug = %s and deleted_at is null{lock}", slug
        ):
            return project
        raise Refusal(404, "no such project")


class AuditLog(Design):
    schema = """
        create table @staff ($id, name text unique, role text, $times);
        create table @audit_log ($id, subject text, old_role text, new_role text, $times)"""
    faults = {
        "logged apart": "The entry is written after the change has been committed",
        "stale old value": "The old value is read with no lock",
        "best effort": "An error in writing the entry is rolled back to a savepoint and ignored",
        "error swallowed": "An error in writing the entry is ignored, so the commit rolls everything back",
    }

    def seed(self, db):
        db.insert("staff", name="ada", role="member")

    def operations(self):
        return {
            "promote": self.post("/set_role", name="ada", role="admin"),
            "demote": self.post("/set_role", name="ada", role="guest"),
        }

    def set_role(self, db, name, role):
        lock = "" if self.has("stale old value") else " for update"
        with db.transaction():
            found = db.row(f"select id, role from @staff where name = %s{lock}", name)
            if not found:
                raise Refusal(404, "nobody has this name")
            if found[1] != role:
                db.update("staff", "role = %s where id = %s", role, found[0])
                self._log(db, subject=f"staff/{found[0]}", old_role=found[1], new_role=role)
        return 200, {}

    def _log(self, db, **entry):
        if self.has("logged apart"):
            db.commit_and_go_on()
        if self.has("best effort"):
            db.execute("savepoint audit")
        try:
            db.insert("audit_log", **entry)
        except psycopg.Error:
            if self.has("best effort"):
                db.execute("rollback to savepoint audit")
            elif not self.has("error swallowed"):
                raise


class InvoiceNumbers(Design):
    faults = {
        "max plus one": "The next number is worked out from the invoices that are there",
        "max plus one, unique": "The same, and the index's error becomes a 500",
        "lines apart": "The invoice is committed before its lines",
    }

    @property
    def schema(self):
        unique = "" if self.has("max plus one") else "unique"
        kind = "bigint" if self.style.flavour == 2 else "text"
        return f"""
            create sequence @numbers start 1001;
            create table @invoices ($id, number {kind} {unique}, customer text, issued_on date, $times);
            create table @lines ($id, invoice_id $ref references @invoices, label text, cents integer, $times)"""

    def operations(self):
        lines = [{"label": f"Part {n}", "cents": 950 * n} for n in range(1, self.style.lines + 1)]
        return {"issue": self.post("/issue", customer="Acme", lines=lines)}

    def issue(self, db, customer, lines):
        with db.transaction():
            if self.has("max plus one") or self.has("max plus one, unique"):
                serial = db.value(
                    "select coalesce(max(right(number::text, 4)::int), 1000) + 1 from @invoices"
                )
            else:
                serial = db.value("select nextval('@numbers')")
            number = [f"INV-{serial:06}", f"{date.today().year}/{serial}", serial][self.style.flavour]
            invoice = db.insert("invoices", number=number, customer=customer, issued_on=date.today())
            if self.has("lines apart"):
                db.commit_and_go_on()
            for line in lines:
                db.insert("lines", invoice_id=invoice, **line)
        return 201, {"number": number}


class OwnPool(Design):
    schema = """
        create table @products ($id, sku text unique, stock integer check (stock >= 0), $times);
        create table @sales ($id, product_id $ref references @products, quantity integer, $times)"""
    faults = {
        "leak": "A connection is not given back after an error",
        "dead connections kept": "A connection that was cut goes back into the pool",
    }

    def __init__(self, style, fault=None):
        super().__init__(style, fault)
        self._free = queue.LifoQueue()
        for _ in range([2, 5, 10][style.flavour]):
            self._free.put(None)

    @contextmanager
    def connection(self, connect):
        connection, is_returned = self._free.get(timeout=2), True
        try:
            if connection is None or (connection.closed and not self.has("dead connections kept")):
                connection = connect()
            yield connection
        except psycopg.Error:
            is_returned = not self.has("leak")
            raise
        finally:
            if is_returned:
                self._free.put(connection)

    def seed(self, db):
        db.insert("products", sku="mug", stock=3)

    def operations(self):
        return {"sell": self.post("/sell", sku="mug", quantity=2)}

    def sell(self, db, sku, quantity):
        take = "stock = stock - %s where sku = %s and stock >= %s returning id"
        with db.transaction():
            if not (product := db.update("products", take, quantity, sku, quantity).fetchone()):
                raise Refusal(409, "sold out")
            return 201, {"id": db.insert("sales", product_id=product[0], quantity=quantity)}
