"""Measure the filter on labelled mail: samples -> trials -> metrics -> summary -> report."""
