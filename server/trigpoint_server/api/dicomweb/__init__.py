"""DICOMweb (DICOM PS3.18): STOW-RS stores instances, QIDO-RS searches them, WADO-RS retrieves them."""
