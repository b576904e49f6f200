import pytest
from harness.account import Account
from harness.postgresql import Server, find_programs


@pytest.fixture(scope="session")
def server():
    programs = find_programs()
    if not programs:
        pytest.skip("PostgreSQL's server is not installed")
    running = Server(programs)
    yield running
    running.close()


@pytest.fixture
def on_server(jobwatt, server):
    account = Account(jobwatt, "postgres", server)
    account.sql("DROP SCHEMA IF EXISTS jobwatt CASCADE")
    return account


@pytest.fixture
def in_file(jobwatt):
    return Account(jobwatt, jobwatt.folder / "account.db")


@pytest.fixture(params=["in_file", "on_server"])
def account(request):
    return request.getfixturevalue(request.param)
