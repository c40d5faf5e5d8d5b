"""Versions, and the ranges that rules give for them."""

from __future__ import annotations

import re

_VERSION = r"\d{1,9}(?:\.\d{1,9})*"


def parse(text: str) -> tuple[int, ...]:
    return tuple(int(part) for part in text.split(".") if part.isdigit())


def comparisons(text: str) -> list[tuple[str, str]]:
    """`>=12, <13`, `12.4`, `12.x` or `12.0-12.4` as (operator, version) pairs. Raises ValueError."""
    if span := re.fullmatch(rf"\s*({_VERSION})\s*(?:-|\.\.)\s*({_VERSION})\s*", text):
        return [(">=", span[1]), ("<=", span[2])]
    terms = re.sub(r"(?<=[<>=])\s+", "", text).replace(",", " ").split()
    found = [re.fullmatch(rf"(>=|<=|==|!=|[<>=]|)({_VERSION})(?:\.[x*])?", term) for term in terms]
    if not found or not all(found):
        raise ValueError(text)
    return [(term[1], term[2]) for term in found if term]


def within(version: str, terms: list[tuple[str, str]]) -> bool:
    """Only as many parts as the bound has are compared, so `<=12.4` takes in 12.4.131."""
    return bool(version) and all(_holds(parse(version), operator, parse(bound)) for operator, bound in terms)


def _holds(version: tuple[int, ...], operator: str, bound: tuple[int, ...]) -> bool:
    own = (version + (0,) * len(bound))[: len(bound)]
    if own == bound:
        return operator in ("", "=", "==", ">=", "<=")
    return operator == "!=" or operator.startswith("<" if own < bound else ">")
