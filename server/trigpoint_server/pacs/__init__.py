"""What a PACS talks to: DICOMweb, and C-STORE with its allowed callers."""
