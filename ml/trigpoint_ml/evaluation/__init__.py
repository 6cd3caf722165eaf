"""Predictions scored against labels: metrics, the gate, data splits and reports. Free of torch."""
