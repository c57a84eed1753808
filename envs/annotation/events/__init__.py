"""Turn a sample's ties into a log of events, with their times and further columns."""
