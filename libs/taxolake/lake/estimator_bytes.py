"""scikit-learn's own estimators as byte arrays for the model store, by skops rather than pickle."""

from typing import Any

import numpy as np

from taxolake.errors import TaxolakeError

_TRUSTED_PACKAGES = ("sklearn.", "numpy.", "scipy.", "taxolake.")


def to_bytes(estimator: Any) -> np.ndarray:
    import skops.io  # slow to import, and the default method never needs it

    return np.frombuffer(skops.io.dumps(estimator), np.uint8)


def from_bytes(stored: np.ndarray) -> Any:
    import skops.io

    data = stored.tobytes()
    types = skops.io.get_untrusted_types(data=data)
    if foreign := [name for name in types if not name.startswith(_TRUSTED_PACKAGES)]:
        raise TaxolakeError(f"The model holds types from outside scikit-learn, so it is not loaded: {foreign}")
    return skops.io.loads(data, trusted=types)
