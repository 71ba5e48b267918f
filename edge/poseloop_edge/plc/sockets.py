"""What both ends of the PLC port need: its socket and its TLS settings."""

import os
import socket
from typing import TYPE_CHECKING

from poseloop.errors import InputError, PoseloopError
from poseloop_edge.site import Site

if TYPE_CHECKING:
    import ssl


def listen(site: Site) -> socket.socket:
    """The listening socket. Only one runtime can hold it, so a second one never reaches the drives."""
    host, port = site.plc.address
    try:
        return socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except OSError as error:
        raise PoseloopError(
            f"{site.path}: plc listen: cannot listen on {site.plc.listen}: {os.strerror(error.errno or 0)}; "
            "stop the other runtime, or choose another address"
        ) from None


def tls_context(site: Site, *, server: bool) -> "ssl.SSLContext | None":
    """A context that demands the other end's certificate. None if the site does not use TLS."""
    tls = site.plc.tls
    if tls is None:
        return None
    import ssl  # slow to import, for a site without it

    certificate, key = (tls.certificate, tls.key) if server else (tls.client_certificate, tls.client_key)
    if certificate is None or key is None:
        raise InputError(f"{site.path}: plc tls: this command needs client_certificate and client_key")
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER if server else ssl.PROTOCOL_TLS_CLIENT)
    context.minimum_version = ssl.TLSVersion.TLSv1_2
    context.verify_mode = ssl.CERT_REQUIRED
    files = tls.ca
    try:
        context.load_verify_locations(site.folder / tls.ca)
        files = f"{certificate} and {key}"
        context.load_cert_chain(site.folder / certificate, site.folder / key, password="")
    except OSError as error:
        raise InputError(
            f"{site.path}: plc tls: cannot load {files}: {error.strerror}; "
            "give PEM files, with a key that matches and has no passphrase"
        ) from None
    return context
