"""A local web page where a person queues tasks and adopts catalogue entries."""
