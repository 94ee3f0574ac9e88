"""Two Butcher tables, each with the label that a library would give it."""

HEUN = {"A": [[0, 0], [1, 0]], "b": [1 / 2, 1 / 2], "c": [0, 1], "claimed": 2}

BOGACKI_SHAMPINE = {
    "A": [[], [1 / 2], [0, 3 / 4], [2 / 9, 1 / 3, 4 / 9]],
    "b": [2 / 9, 1 / 3, 4 / 9, 0],
    "c": [0, 1 / 2, 3 / 4, 1],
    "embedded": [7 / 24, 1 / 4, 1 / 3, 1 / 8],
    "claimed": 3,
}
