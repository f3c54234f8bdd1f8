import pytest

from feynman_harness.errors import NotSupported, UsageError
from feynman_harness.postgres import cluster
from feynman_harness.postgres.database import Relation
from feynman_harness.postgres.server import Server


def test_clones_are_separate_and_a_template_is_built_once(postgres):
    builds = []

    def build(db):
        builds.append(db.execute("create table t as select 1 as n"))

    with postgres.database(postgres.template("once", build)) as first:
        first.execute("delete from t")
        with postgres.database(postgres.template("once", build)) as second:
            assert second.rows("table t") == [{"n": 1}]
    assert builds == [1]


def test_a_failed_build_leaves_no_template(postgres):
    with pytest.raises(ZeroDivisionError):
        postgres.template("broken", lambda db: 1 / 0)

    assert not postgres.admin.exists("select from pg_database where datname like '%broken'")


def test_a_relation_may_have_the_name_of_a_real_table(postgres):
    relations = {
        "job": Relation('select "userId" as user_id from job', ("user_id", "status")),
        "owner": Relation('select "userId" as id from job', ("id",)),
        "card": Relation("select id from cards", ("id",)),
    }
    template = postgres.template("jobs", lambda db: db.execute('create table job as select 7 as "userId"'))

    with postgres.database(template, relations) as db:
        assert db.row("select * from job, owner") == {"user_id": 7, "id": 7}
        with pytest.raises(NotSupported, match="'job' has no column 'status'"):
            db.rows("select status from job")
        with pytest.raises(NotSupported, match="set card to a SELECT with the columns id"):
            db.rows("select id from card")


def test_the_users_own_database_is_never_handed_to_the_service():
    server = Server("postgresql:///live?dbname=live&host=/run/postgresql")

    assert server.url_of("clone") == "postgresql:///clone?host=%2Frun%2Fpostgresql"


def test_a_refused_login_is_explained_without_the_password(postgres):
    url = postgres.url.replace(postgres.admin.connection.info.password, "wrong-password")

    with pytest.raises(UsageError, match="Cannot connect") as refusal, cluster.open_server(url):
        pass

    assert "wrong-password" not in str(refusal.value)


def test_without_postgresql_it_says_what_to_install(monkeypatch):
    monkeypatch.setattr(cluster, "find_programs", lambda: None)

    with pytest.raises(UsageError, match="install postgresql"), cluster.private_cluster():
        pass
