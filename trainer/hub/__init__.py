"""The trainer's side of its units: enrolment, uploads and erasure."""
