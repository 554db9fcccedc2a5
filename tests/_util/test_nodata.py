import numpy as np
import pytest

from subwindow import heatmap_boxes, read_image
from subwindow._util.nodata import fill_value


@pytest.mark.parametrize(
    ("fill", "dtype"), [(-9999, "f8"), (-32768, "i2"), (np.finfo("f4").min, "f4")]
)
def test_an_undeclared_border_sets_no_scale_and_is_in_no_box(fill, dtype):
    values = np.random.default_rng(0).integers(10, 30, (40, 50)).astype(dtype)
    values[10:20, 20:30] += 200
    holed = np.ma.masked_array(values.copy())
    holed[:, :12], values[:, :12] = np.ma.masked, fill
    assert np.array_equal(read_image(values), read_image(holed))
    assert [match.box for match in heatmap_boxes(values)] == [(20, 10, 30, 20)]


def test_a_saturated_signal_a_mask_or_any_other_low_value_is_data():
    assert fill_value(np.array([-9999, 1, 1])) is None
    assert fill_value(np.array([-32768, -20000, 5], "i2")) is None
    assert fill_value(np.array([-5000.0, 1, 2])) is None
    assert fill_value(np.array([-9999, np.nan, -40, 2])) == -9999
