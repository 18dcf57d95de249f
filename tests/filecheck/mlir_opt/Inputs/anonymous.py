"""Prints C++ a statement to a line, without comments or strings, and with its variables numbered as they appear.

mlir-opt renames SSA values, and variables are named after those.
"""

import re
import sys

code = re.sub(r'(?s)/\*.*?\*/|//[^\n]*|"[^"\n]*"', "", sys.stdin.read())
numbers: dict[str, int] = {}
code = re.sub(r"\b[a-z]\w*\b(?![(<])", lambda name: f"v{numbers.setdefault(name[0], len(numbers))}", code)
print(";\n".join(" ".join(statement.split()) for statement in code.split(";")))
