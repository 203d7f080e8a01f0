"""Named queries, on SQLite and on PostgreSQL."""

from datetime import date
from decimal import Decimal

import pytest
import sqlalchemy as sa
from agents.test_tools_stock import TOKEN, OnSqlite, answers, corrections, deaf_port, stop, stored

from remit.engine.tools import Query, sql_tools
from remit.host.testing import Call
from support import sql

ENDLESS = "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n) SELECT {} FROM n"
QUERIES = {
    "of": Query("SELECT id, who FROM orders WHERE who = :who ORDER BY id LIMIT :most", "Of.", who=str, most=(int, 9)),
    "since": Query("SELECT id FROM orders WHERE day >= :day AND total > :total", "Since.", day=date, total=Decimal),
    "among": Query("SELECT who FROM orders WHERE id IN :ids AND who LIKE 'b%';", "Among.", ids=list[int]),
    "numbers": Query(ENDLESS.format("i"), "All."),
    "count": Query(ENDLESS.format("count(*)"), "How many."),
    "wipe": Query("DELETE FROM orders RETURNING id", "A mistake."),
}


@pytest.fixture
def shop(empty_place):
    place = empty_place.replace("ledger.db", "shop #1?.db")
    sql(place, "CREATE TABLE orders (id integer, who text, day date, total numeric)")
    sql(place, "INSERT INTO orders VALUES (1, 'ann', '2024-01-01', 5), (2, 'bob', '2024-03-01', 12.5)")
    return place


class TestSql(OnSqlite):
    async def test_values_are_typed_and_bound(self, make_host, shop):
        calls = [Call("of", who="ann"), Call("of", who="' OR 1=1 --"), Call("since", day="2024-02-01", total="12.25")]
        calls += [Call("among", ids=[1, 2]), Call("since", day="soon", total=1), Call("of", who="ann", most=10**30)]
        ann, nobody, since, among, soon, huge = await answers(make_host, sql_tools(shop, QUERIES), *calls)
        assert ann == {"columns": ["id", "who"], "rows": [[1, "ann"]]}
        assert (nobody["rows"], since["rows"], among["rows"]) == ([], [[2]], [["bob"]])
        assert ("`day` is invalid" in soon, "refused a value" in huge) == (True, True)
        (nul,) = await answers(make_host, sql_tools(shop, QUERIES), Call("of", who="ann\0"))
        assert "refused a value" in nul if "://" in shop else nul["rows"] == []

    async def test_rows_and_time_are_bounded(self, make_host, shop):
        (numbers,) = await answers(make_host, sql_tools(shop, QUERIES, max_rows=3), Call("numbers"))
        assert (numbers["rows"], "first 3 rows" in numbers["cut"]) == ([[1], [2], [3]], True)
        (told,) = await corrections(make_host, sql_tools(shop, QUERIES, timeout=0.2), Call("count"))
        assert "more than 0.2 seconds" in told

    async def test_database_refuses_to_write(self, make_host, shop):
        twice = {"twice": Query("SELECT 1; COMMIT; DELETE FROM orders", "A mistake.")}
        for name in ("wipe", "twice"):
            assert "E_TOOL" in await stop(make_host, sql_tools(shop, QUERIES | twice), Call(name))
        assert len(sql(shop, "SELECT * FROM orders")) == 2

    async def test_applications_engine_only_reads_and_is_left_as_it_was(self, make_host, shop):
        write = "DELETE FROM orders RETURNING id"
        url = sa.URL.create("sqlite", database=shop)
        if "://" in shop:
            sql(shop, f"CREATE FUNCTION wipe() RETURNS SETOF integer AS '{write}' LANGUAGE sql")
            url, write = shop.replace("postgresql:", "postgresql+psycopg:"), "SELECT wipe()"
        engine = sa.create_engine(url, isolation_level="AUTOCOMMIT", pool_size=1)
        try:
            tools = sql_tools(engine, QUERIES | {"wipe": Query(write, "A mistake.")})
            told = await stop(make_host, tools, Call("numbers"), Call("wipe"))
            assert "readonly" in told.replace("-", "")
            with engine.connect() as connection:
                assert len(connection.exec_driver_sql(write).all()) == 2
            assert sql(shop, "SELECT * FROM orders") == []
        finally:
            engine.dispose()

    async def test_values_that_are_not_json(self, make_host, shop):
        values = {"x'00ff'": "\\x00ff", "9e999": "inf", "char(97, 0)": "a\ufffd", "NULL": None}
        if "://" in shop:
            values = {"'\\x00ff'::bytea": "\\x00ff", "'NaN'::float": "nan", "total": "12.5", "day": "2024-03-01"}
            values |= {"ARRAY[day]": ["2024-03-01"], "'[{}]'::jsonb": [{}], "interval '1 day'": "P1D"}
        query = Query(f"SELECT {', '.join(values)}, :long FROM orders WHERE id = 2", "Odd.", long=str)
        (found,) = await answers(make_host, sql_tools(shop, {"odd": query}), Call("odd", long="x" * 10_005))
        assert found["rows"] == [[*values.values(), "x" * 10_000 + " [5 characters cut]"]]

    async def test_missing_file_is_not_made(self, make_host, tmp_path):
        assert "E_TOOL" in await stop(make_host, sql_tools(f"sqlite:///{tmp_path}/no.db", QUERIES), Call("numbers"))
        assert not (tmp_path / "no.db").exists()

    async def test_server_out_of_reach_is_transient_and_its_password_is_not_stored(self, make_host, tmp_path):
        with deaf_port() as port:
            tools = sql_tools(f"postgres://me:{TOKEN}@127.0.0.1:{port}/shop", QUERIES)
            assert (await stop(make_host, tools, Call("numbers"))).startswith("E_TRANSIENT")
        assert TOKEN not in stored(tmp_path)
