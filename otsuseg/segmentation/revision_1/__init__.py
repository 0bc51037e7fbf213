"""The masks of release 0.1.0. Runs that learned from them still get them, so they never change."""
