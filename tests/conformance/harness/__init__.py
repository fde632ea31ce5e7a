"""What all recorded suites share: running scenarios, comparing with recordings, and excusing known differences."""
