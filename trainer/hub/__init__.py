"""Enrolment, uploads and releases."""
