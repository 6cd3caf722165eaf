"""A signed report as DICOM files. Only workers import this package, because highdicom is large."""
