"""The trainer's home: a SQLite catalogue, and samples in Parquet."""
