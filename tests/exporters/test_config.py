"""A mistake in `[exporters]` is named, and no value that may be secret is quoted."""

import pytest

from tests.support.receiver import SECRET
from waystation.sdk import Refused

URL = "http://127.0.0.1/hush"


@pytest.mark.parametrize(
    ("table", "complaint"),
    [
        (f'url = "{URL}"', "`exporters.x.type` is missing"),
        ('type = "webook"', "Did you mean `webhook`?"),
        (f'type = "webhook"\nurl = "{URL}"', "needs a `secret`"),
        (f'type = "webhook"\nurl = "{URL}"\nsecret = "hush"', "openssl rand -base64 32"),
        (f'type = "webhook"\nsecret = "{SECRET}"', "needs a `url`"),
        ('type = "ntfy"\nurl = "hush"', "`url` must be http"),
        ('type = "ntfy"\nurl = "ftp://127.0.0.1/hush"', "`url` must be http"),
        ('type = "ntfy"\nurl = "http://me:hush@127.0.0.1/"', "no user name"),
        ('type = "ntfy"\nurl = "http://127.0.0.1:hush/"', "`url` must be http"),
        ('type = "ntfy"\nurl = "http://127.0.0.1/hush hush"', "`url` must be http"),
        (f'type = "ntfy"\nurl = "{URL}"\ntoken = "hush\\n"', "one line of ASCII"),
        (f'type = "otlp"\nurl = "{URL}"\nheaders = {{ "a b" = "hush" }}', "a plain name"),
        (f'type = "otlp"\nurl = "{URL}"\nphases = ["run.ended"]', "takes no `phases`"),
        ('type = "desktop"\nphases = ["run.end"]', "Did you mean `run.ended`?"),
        ('type = "desktop"\ntimeout = 0', "above 0"),
        ('type = "command"', "needs a `command`"),
    ],
)
def test_a_mistake_is_refused_by_name(depot, table, complaint):
    with pytest.raises(Refused) as refusal:
        depot.load_config(f"[exporters.x]\n{table}")
    assert complaint in str(refusal.value)
    assert "hush" not in str(refusal.value)
