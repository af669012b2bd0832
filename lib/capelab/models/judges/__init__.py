"""The models that detectors read with."""
