MAX_PACKET_BYTES: int
MAX_FORGED: int
MAX_RECIPIENTS: int
VERSION: int

class BadPacket(Exception): ...

def packet(command: bytes, data: bytes = b"") -> bytes: ...
def field_packets(fields: list[bytes], version: int) -> bytes: ...

class SmtpClient:
    login: bytes
    def login_field(self) -> bytes: ...

class Session:
    version: int
    client: SmtpClient
    queue_id: str | None
    recipients: list[str]
    forgeries: int
    has_unread: bool
    def add(self, piece: bytes) -> None: ...
    def read(self) -> tuple[str, bytes, bytes] | None: ...
    def removals(self) -> bytes: ...
