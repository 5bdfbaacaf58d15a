import numpy as np

from harness.jobs.evaluate import spectrum


def test_the_spectrum_puts_each_wave_in_its_ring_at_its_rms_amplitude():
    x, y = np.meshgrid(np.linspace(0, np.pi, 9), np.linspace(0, np.pi, 16), indexing="ij")
    checkerboard = np.cos(8 * x) * np.cos(15 * y)
    expected = np.zeros(18)
    expected[[0, 5, 17]] = 7, 3 / 2, 0.1
    field = 7 + 3 * np.cos(3 * x) * np.cos(4 * y) + 0.1 * checkerboard
    np.testing.assert_allclose(spectrum(field[None, None]), expected, atol=1e-12)
