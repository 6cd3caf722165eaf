"""Labels: reading and writing them in each format, matching them to images, and merging raters."""
