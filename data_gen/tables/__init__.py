"""Tables of numbers as people, spreadsheets and solvers save them."""

from data_gen.tables.reader import read_table
from data_gen.tables.table import Table

__all__ = ["Table", "read_table"]
