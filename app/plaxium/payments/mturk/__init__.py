"""Mechanical Turk's requester API. AWS has closed the service, so nothing else depends on this package."""
