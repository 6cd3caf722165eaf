"""Predictions judged against labels. Free of torch."""
