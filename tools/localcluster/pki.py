"""A throwaway certificate authority, by way of the openssl command."""

import subprocess
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from .errors import ClusterError
from .processes import LOOPBACK


@dataclass(frozen=True)
class KeyPair:
    certificate: Path
    key: Path


class Authority:
    """Issues certificates into `folder`. Keys are elliptic, which is quickest to generate."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self.root = self._issue("/CN=tenon-local", ["-addext", "keyUsage=critical,keyCertSign"])

    def server(self) -> KeyPair:
        names = f"subjectAltName=IP:{LOOPBACK},DNS:localhost,DNS:kubernetes.default.svc"
        return self._issue_leaf("/CN=kube-apiserver", "serverAuth", "-addext", names)

    def client(self, user: str, groups: Sequence[str] = ()) -> KeyPair:
        fields = [("CN", user), *(("O", group) for group in groups)]
        escapes = str.maketrans({character: "\\" + character for character in "\\/+"})
        subject = "".join(f"/{name}={value.translate(escapes)}" for name, value in fields)
        return self._issue_leaf(subject, "clientAuth")

    def _issue_leaf(self, subject: str, usage: str, *more: str) -> KeyPair:
        options = ["-CA", str(self.root.certificate), "-CAkey", str(self.root.key)]
        options += ["-addext", "basicConstraints=critical,CA:FALSE"]
        return self._issue(subject, [*options, "-addext", f"extendedKeyUsage={usage}", *more])

    def _issue(self, subject: str, options: Sequence[str]) -> KeyPair:
        folder = Path(tempfile.mkdtemp(prefix="pki-", dir=self._folder))
        pair = KeyPair(folder / "tls.crt", folder / "tls.key")
        command = ["openssl", "req", "-x509", "-nodes", "-days", "365", "-subj", subject]
        command += ["-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", *options]
        command += ["-out", str(pair.certificate), "-keyout", str(pair.key)]
        result = subprocess.run(command, capture_output=True, text=True, check=False)
        if result.returncode != 0:
            raise ClusterError(f"openssl cannot issue a certificate for {subject}: {result.stderr}")
        return pair
