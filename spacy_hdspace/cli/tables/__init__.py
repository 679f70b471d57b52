"""Files as tables: `reader.open_tables` reads rows, `writer.open_table_writer` adds columns."""
