"""Recommendations: closed-form models of items give a shortlist, which trees put in order."""
