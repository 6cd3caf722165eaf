"""Cross-validation, and runs read back for comparison."""
