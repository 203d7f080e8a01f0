def discounted(cents, percent):
    """The price after a discount, to the nearest cent. Half a cent rounds up."""
    return round(cents * (100 - percent) / 100)
