"""The web application: routes and their schemas, DICOMweb, the API reference and the built pages."""
