"""Protocols: the landmarks of one kind of image, and the measurements that are made from them."""
