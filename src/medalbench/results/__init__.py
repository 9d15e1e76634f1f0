"""From runs and grading reports to figures, comparisons and pages."""
