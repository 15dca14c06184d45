"""The server's log, on standard error. Libraries word their own lines, so private parts are struck from each."""

import logging
import re

_PRIVATE = re.compile(
    r"""(?<=/p/)[\w-]+                                  # a participant's token
      | (?<=[?&])\w+=[^\s'"]*                           # a query, which holds recruiter IDs
      | \b\d{1,3}(\.\d{1,3}){3}\b                       # IPv4
      | (?<![\w:])(?=[\da-f:]*::|([\da-f]+:){7})[\da-f:]{3,}  # IPv6
      | (?<=DETAIL:\ \ ).*                              # PostgreSQL quotes the values of a refused row
    """,
    re.VERBOSE,
)


class Discreet(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        return _PRIVATE.sub("[hidden]", super().format(record))


def start_log() -> None:
    handler = logging.StreamHandler()
    handler.setFormatter(Discreet("%(asctime)s %(levelname)s %(message)s"))
    logging.basicConfig(handlers=[handler], level=logging.WARNING, force=True)
