"""Lets a blueprint's forms be larger than the dashboard's usual limit."""

from flask import Blueprint, request


def allow_uploads(pages: Blueprint, max_bytes: int, max_field_bytes: int | None = None) -> None:
    @pages.url_value_preprocessor  # the only hook that comes before the CSRF check, which reads the form
    def raise_limits(*_: object) -> None:
        request.max_content_length = max_bytes
        if max_field_bytes:
            request.max_form_memory_size = max_field_bytes
