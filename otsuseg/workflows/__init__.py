"""One public function for each command, and the worker pool."""
