"""Read DICOM, PNG, JPEG, BMP and TIFF images within limits of size and memory. Start at `reader.py`."""
