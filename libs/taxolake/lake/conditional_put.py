"""Whether an S3 server refuses to overwrite on request. If not, two writers' commits can replace each other."""

import uuid
from collections.abc import Mapping
from datetime import timedelta
from typing import Any

from taxolake.errors import TaxolakeError
from taxolake.lake.folder import Folder


def require_conditional_put(folder: Folder, delta_options: Mapping[str, str]) -> None:
    """Create one object twice, with the client and the options of a commit.

    delta-rs can't do this for us: it looks for a version before it writes one, and so never sends the second request.
    """
    from obstore.exceptions import AlreadyExistsError, BaseError
    from obstore.store import S3Store

    server = f"The S3 server {delta_options['AWS_ENDPOINT_URL']}"
    bucket, _, key = (folder / f"_probe-{uuid.uuid4().hex}").path.partition("/")
    config: Any = {name.lower(): value for name, value in delta_options.items()}
    plain_http = config.pop("aws_allow_http") == "true"
    try:
        store = S3Store(
            bucket,
            config=config,
            client_options={"allow_http": plain_http},
            retry_config={"max_retries": 3, "retry_timeout": timedelta(seconds=30)},
        )
        store.put(key, b"first", mode="create")
        try:
            store.put(key, b"second", mode="create")
        except AlreadyExistsError:
            return
        finally:
            store.delete(key)
    except BaseError as error:
        cause = " ".join(str(error).partition("Debug source")[0].split())
        raise TaxolakeError(f"{server} did not take a conditional write into {folder.uri}: {cause}") from error
    raise TaxolakeError(
        f"{server} ignores If-None-Match, so two jobs could overwrite each other's commits. Nothing was written. "
        "Upgrade the server, or keep the warehouse on one with conditional writes."
    )
