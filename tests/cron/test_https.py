"""A portal behind TLS, on loopback, with certificates made here."""

import ssl
from datetime import UTC, datetime, timedelta
from ipaddress import ip_address

import pytest
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec

from tests.support.cron_jobs import record, write_jobs
from tests.support.faulty_nas import TOKEN, FaultyNas


def self_signed(path, address="127.0.0.1", days_left=1):
    """Write a key with its certificate, and return a server's context for them."""
    key, now = ec.generate_private_key(ec.SECP256R1()), datetime.now(UTC)
    name = x509.Name.from_rfc4514_string("CN=test portal")
    certificate = (
        x509.CertificateBuilder(name, name, key.public_key(), x509.random_serial_number())
        .not_valid_before(now - timedelta(days=9))
        .not_valid_after(now + timedelta(days=days_left))
        .add_extension(x509.SubjectAlternativeName([x509.IPAddress(ip_address(address))]), False)
        .sign(key, hashes.SHA256())
    )
    pem = serialization.Encoding.PEM
    secret = key.private_bytes(pem, serialization.PrivateFormat.PKCS8, serialization.NoEncryption())
    path.write_bytes(secret + certificate.public_bytes(pem))
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(path)
    return context


def test_timers_and_keys_travel_over_https(cli, root, tmp_path, monkeypatch):
    write_jobs(root, record())
    monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "portal.pem"))
    with FaultyNas(tls=self_signed(tmp_path / "portal.pem")) as nas:
        nas.configure(root)
        assert cli("cron", "reconcile").status == 0
        assert f"{nas.url}/jwks holds 1 key" in cli("cron", "status").out
    assert nas.url.startswith("https:") and nas.timers.keys() == {"a"}
    assert {call.token for call in nas.calls if call.verb != "jwks"} == {TOKEN}


@pytest.mark.parametrize(
    ("trusted", "options", "cause"),
    [
        ("another.pem", {}, "signed certificate"),
        ("portal.pem", {"address": "127.0.0.2"}, "mismatch"),
        ("portal.pem", {"days_left": -1}, "expired"),
    ],
)
def test_a_bad_certificate_gets_no_token(cli, root, tmp_path, monkeypatch, trusted, options, cause):
    write_jobs(root, record())
    self_signed(tmp_path / "another.pem")
    monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / trusted))
    with FaultyNas(tls=self_signed(tmp_path / "portal.pem", **options)) as nas:
        nas.configure(root)
        status, out, err = cli("cron", "drift")
        assert "holds 1 key" not in cli("cron", "status").out
    assert (status, nas.calls) == (2, []) and "unknown" in out and cause in err
