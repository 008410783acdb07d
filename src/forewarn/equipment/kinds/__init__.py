"""One module per kind of machine. Each holds a `KIND`, and is found by being here."""
