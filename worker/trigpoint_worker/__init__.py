"""The workers. `supervisor` starts one `consumer` for each queue, and `runner` gives a job to its handler."""
