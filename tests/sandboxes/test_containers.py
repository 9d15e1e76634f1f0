"""What only an image brings."""

import pytest

from tests.support.sandboxes import CONTAINERS

pytestmark = pytest.mark.parametrize("rig", CONTAINERS, indirect=True)


def test_the_images_home_and_variables_show_beneath_ours(rig):
    ran = rig.run(
        "cat agent/installed-by-the-image instructions.txt; echo $FROM_THE_IMAGE", texts={"instructions.txt": "ours\n"}
    )

    assert ran.output == "from the image\nours\nyes\n"
