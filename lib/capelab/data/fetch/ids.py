"""The article ids that fix which rows the study uses, and in what order."""

import gzip
import json
from functools import cache
from importlib.resources import files


@cache
def id_lists() -> dict[str, list[str]]:
    """Ids by list name: `xsum/<split>`, `cnndm/<split>`, `frank/<split>`, `summeval`, and the validation articles
    of two sets, `ragtruth/validation` and `tofueval/validation`.
    """
    return json.loads(gzip.decompress(files(__package__).joinpath("ids.json.gz").read_bytes()))
