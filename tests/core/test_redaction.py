import pytest

import mrbfa
from mrbfa.core.redaction import mask_passwords


@pytest.mark.parametrize(
    "assignment",
    [
        "password=s3cret",
        "password = s3cret",
        "PWD =\ts3cret",
        "password = 'a s3cret'",
        r"password = 'a\' s3cret'",
        r"password=a\ s3cret",
        'password = "a s3cret"',
        "Pwd={a s3cret}",
    ],
)
def test_connection_string_password_is_masked(assignment):
    masked = mask_passwords(f"host=db {assignment} user=ann")
    assert masked.startswith("host=db ")
    assert masked.endswith("*** user=ann")
    assert "s3cret" not in masked


def test_error_does_not_echo_password_with_spaces(tmp_path):
    spec = tmp_path / "spec.yaml"
    spec.write_text("version: 1\ntables:\n  t: {database: dbname = x password = s3cret, table: t}")
    with pytest.raises(mrbfa.MrbfaError, match=r"password = \*\*\*") as caught:
        mrbfa.check(spec)
    assert "s3cret" not in str(caught.value)
