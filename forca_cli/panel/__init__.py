"""The person's window on a graph: in rqt, or alone as `forca panel`."""
