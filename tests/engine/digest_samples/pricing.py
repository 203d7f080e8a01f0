"""Helpers of the sample in `shop.py`."""

from decimal import Decimal

RATES = {"EUR": Decimal("1.10")}
RATES["GBP"] = Decimal("1.25")


def rate(currency: str) -> Decimal:
    match currency.split(":"):
        case [code] | [_, code] if code in RATES:
            return RATES[code]
        case [None, *rest]:
            raise ValueError(rest)
        case _:
            return Decimal(-1)
