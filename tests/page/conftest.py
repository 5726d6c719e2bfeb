from contextlib import closing

import pytest

from tests.page.browser import browser, open_page, page  # noqa: F401
from tests.page.site import Site


@pytest.fixture
def site():
    with closing(Site()) as running:
        yield running
