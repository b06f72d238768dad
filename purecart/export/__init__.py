"""Trees as text, pictures, rules, code and JSON.

`to_json` and `fingerprint` take only a tree here. `purecart.provenance` extends both.
"""

lazy from purecart.export.codegen.python import to_python
lazy from purecart.export.codegen.sql import to_sql
lazy from purecart.export.difference import diff
lazy from purecart.export.dot import to_dot
lazy from purecart.export.explanation import explain
lazy from purecart.export.json.reader import from_json
lazy from purecart.export.json.writer import fingerprint as fingerprint
lazy from purecart.export.json.writer import to_json as to_json
lazy from purecart.export.ruleset import rules
lazy from purecart.export.svg.document import to_svg
lazy from purecart.export.text import to_text

__all__ = [
    "diff",
    "explain",
    "from_json",
    "rules",
    "to_dot",
    "to_python",
    "to_sql",
    "to_svg",
    "to_text",
]
