"""The protocol of a project that is added over HTTP."""

from pathlib import Path
from tempfile import TemporaryDirectory

from trigpoint_ml.errors import InputError
from trigpoint_ml.protocols.loading import built_in_names, load_protocol
from trigpoint_ml.protocols.protocol import Protocol
from trigpoint_server.projects.schemas import ProjectIn
from trigpoint_server.refusals import RefusalError


def chosen_protocol(asked: ProjectIn) -> Protocol:
    """A name is never taken for a path: a request must not read the server's files."""
    if asked.protocol_yaml is None and asked.protocol in built_in_names():
        return load_protocol(asked.protocol)
    if asked.protocol_yaml is None or asked.protocol is not None:
        raise RefusalError(f"give either protocol ({', '.join(built_in_names())}) or protocol_yaml")
    with TemporaryDirectory() as folder:
        path = Path(folder, "protocol.yaml")
        path.write_bytes(asked.protocol_yaml.encode())
        try:
            return load_protocol(str(path))
        except InputError as error:
            raise RefusalError(str(error).replace(str(path), "the protocol")) from error
