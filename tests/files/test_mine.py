"""The mine without a master, beside stock Salt. `test_master.py` has the master's."""


def test_the_local_mine(make_oracle):
    functions = {
        "test.echo": ["listed"],
        "keyword": {"mine_function": "test.echo", "text": "named", "allow_tgt": "oracle"},
        "no.such": [],
    }
    oracle = make_oracle(pillar={"mine_functions": functions})
    assert list(oracle.same("mine.valid")) == ["test.echo", "keyword"]
    assert oracle.same("mine.get", "*", "keyword") == {}
    assert oracle.same("mine.update") is True
    assert oracle.same("mine.get", "ora*", "keyword") == {"oracle": "named"}
    assert oracle.same("mine.get", "other", "keyword") == {}
    assert oracle.same("mine.send", "sent", "text", mine_function="test.echo") is True
    assert oracle.same("mine.delete", "keyword") is True
    names = ["sent", "keyword", "test.echo"]
    assert list(oracle.same("mine.get", "L@oracle", names, "compound")) == ["sent", "test.echo"]

    store = "var/cache/salt/minion/datastore"
    stock, pinch = oracle.stock_minion.root / store, oracle.pinch_minion.root / store
    assert pinch.read_bytes() == stock.read_bytes()

    assert oracle.same("mine.send", "no.such") is False
    assert oracle.same("mine.update", True, {"test.echo": ["only"]}) is True
    assert oracle.same("mine.get", "*", names) == {"test.echo": {"oracle": "only"}}
    assert oracle.same("mine.flush") is True
    assert oracle.same("mine.get", "*", names) == {}
