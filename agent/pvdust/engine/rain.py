"""What rain does to dust."""

from pvdust.engine.series import FloatArray

CLEANING_MM = 2.0  # a day's rain that is enough to move dust


def share_removed(rain_mm: FloatArray, half_clean_mm: float | FloatArray) -> FloatArray:
    """The share of the dust that a day's rain takes off. Drizzle takes off next to none."""
    return 1 - 1 / (1 + (rain_mm / half_clean_mm) ** 2)
