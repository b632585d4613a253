#!/usr/bin/env python3
# -*- coding: utf-8 -*-
"""PROSE"""
from __future__ import annotations  # PROSE
import asyncio, doctest, functools
from unittest import mock

LIMIT: int = 3
hit_lambda = lambda a, b={1: 2}: -a if a else "# kept"
def hit_one_liner(a): return -a  # PROSE
def miss_only_docstring():
    """PROSE"""

@functools.lru_cache(
    maxsize=None)
def hit_documented(a: dict[str, int] | None = None,
b=lambda: 0) -> int:
    '''PROSE
    >>> 1 + 1
    2
    '''
    global LIMIT
    for _ in range(LIMIT):
        pass
    return """
def not_a_function():  
"""

class Box:
    async def hit_async(self):
        if self:
            def hit_nested():
                yield f"{LIMIT!r} # kept"
            return list(hit_nested())
    def miss_method(self): pass

with mock.patch("builtins.open") as opened, mock.patch("os.mkdir"):
    print(hit_lambda(0), hit_one_liner(2), hit_documented(), asyncio.run(Box().hit_async()), opened.call_count)
print(doctest.testmod().failed, sorted(globals()))
