"""Writing xlsx files at the level of their XML parts.

Workbook libraries drop the parts that they do not model, such as formula results, text boxes and
sparklines. A copy therefore transfers every ZIP member and edits only the affected XML.
"""
