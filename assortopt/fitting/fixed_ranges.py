"""Items that only some stores carry, and that never come or go within a store.

What else those stores sell may be down to their customers, so it is no evidence of where the items' buyers turn.
"""

import numpy as np

from oracles.compiled import Bools, Ints


def only_differ_between_stores(starts: Ints, stores: Ints, items: Ints, n_items: int) -> Bools:
    """Whether each item is one of them. `stores` has an entry for each visit, and `items` one for each row."""
    showings = np.zeros((stores.max() + 1, n_items), np.intp)
    np.add.at(showings, (stores.repeat(np.diff(starts)), items), 1)
    is_absent, is_constant = showings == 0, showings == np.bincount(stores)[:, None]
    return np.logical_and((is_absent | is_constant).all(axis=0), is_absent.any(axis=0))
