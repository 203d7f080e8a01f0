from prices import discounted

assert discounted(200, 10) == 180, "10% off 200 is 180"
assert discounted(109, 10) == 98, "10% off 109 is 98.1, which rounds down"
print("2 passed")
