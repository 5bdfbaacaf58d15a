"""The parts of `modal_lpfno`."""
