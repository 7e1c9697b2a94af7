"""Evaluation of runs, comparisons of methods, and the page that shows a report."""
