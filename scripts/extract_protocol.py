"""Writes Spark Connect's message descriptors, which PySpark's client carries, as a set that protoc reads.

Usage: extract_protocol.py PB2_DIRECTORY OUTPUT
"""

import ast
import sys
from pathlib import Path


def encode_varint(number: int) -> bytes:
    return bytes([number]) if number < 0x80 else bytes([number & 0x7F | 0x80]) + encode_varint(number >> 7)


def read_descriptor(module: Path) -> bytes:
    constants = (node.value for node in ast.walk(ast.parse(module.read_text())) if isinstance(node, ast.Constant))
    return max((value for value in constants if isinstance(value, bytes)), key=len)


def main() -> None:
    descriptors = map(read_descriptor, sorted(Path(sys.argv[1]).glob("*_pb2.py")))
    Path(sys.argv[2]).write_bytes(b"".join(b"\n" + encode_varint(len(file)) + file for file in descriptors))


if __name__ == "__main__":
    main()
