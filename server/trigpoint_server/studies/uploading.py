"""Storing what a person or a script uploads: an image, or a zip file of them."""

from dataclasses import dataclass
from pathlib import Path

from trigpoint_ml.errors import InputError
from trigpoint_ml.imaging.archives import Member, looks_like_zip, zipped_images
from trigpoint_ml.imaging.dicom import identify
from trigpoint_ml.imaging.header import Spacing
from trigpoint_server.studies.arrival import examine
from trigpoint_server.studies.receiving import Receiver
from trigpoint_server.studies.schemas import UploadedFile
from trigpoint_server.web.multipart import Part

_OWN_RESULT = "it is a result that Trigpoint made, and so makes no case"


@dataclass(frozen=True)
class Upload:
    receiver: Receiver
    spacing: Spacing | None

    def store(self, part: Part, called: str) -> list[UploadedFile]:
        if not looks_like_zip(part.path):
            return [self._store_image(part.path, called, part.filename)]
        try:
            with zipped_images(part.path, called) as members:
                return [self._store_member(each, part.path.with_suffix(".unpacked")) for each in members]
        except InputError as error:
            return [self._refused(error, called)]

    def _store_member(self, member: Member, unpacked: Path) -> UploadedFile:
        try:
            member.unpack(unpacked, member.name)
            return self._store_image(unpacked, member.name, member.name)
        except InputError as error:
            return self._refused(error, member.name)
        finally:
            unpacked.unlink(missing_ok=True)

    def _store_image(self, path: Path, called: str, name: str | None) -> UploadedFile:
        try:
            ingested = self.receiver.store(examine(path, called, name=name, spacing=self.spacing))
        except InputError as error:
            if self.receiver.has_come_back(error, identify(path)[1]):
                return UploadedFile(name=called, result="already_stored", reason=_OWN_RESULT)
            return self._refused(error, called)
        return UploadedFile(
            name=called,
            result="stored" if ingested.is_new else "already_stored",
            case_ids=[case.id for case in ingested.cases],
            reason=ingested.image.left_out,
        )

    def _refused(self, error: InputError, called: str) -> UploadedFile:
        return UploadedFile(name=called, result="refused", reason=self.receiver.refuse(error, called))
