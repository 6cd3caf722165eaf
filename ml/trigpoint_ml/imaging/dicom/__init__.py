"""Read DICOM files as scanners really write them. `image.py` joins the parser, decoder and display."""
