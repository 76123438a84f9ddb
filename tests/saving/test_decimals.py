import numpy as np

from regbayes.store.decimals import decimal_rows


def test_numbers_have_the_seven_digits_that_python_gives():
    random = np.random.default_rng(0)
    values = random.normal(size=(400, 50)) * 10.0 ** random.integers(-200, 6, (400, 50))
    written = [list(map(float, line.split(b","))) for line in decimal_rows(values)]
    assert written == [[float(f"{x:.7g}") for x in row] for row in values]


def test_blanks_whole_numbers_and_extremes():
    row = [np.nan, 0, -1, 100, 0.25, 1e-5, 1.5e-6, 0.99999999, 123456789.4, -1e22, np.inf]
    line = b",0,-1,100,0.25,0.00001,1.5e-6,1,123456789,-1e22,inf"
    assert decimal_rows(np.array([row, row])) == [line, line]
    assert decimal_rows(np.zeros((2, 0))) == [b"", b""]
