"""Tables and queries of databases, read through SQLAlchemy with no way to write."""
