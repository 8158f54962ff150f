"""The HTTP client that all sources share, with retries, limits, tokens and a cache."""

from capscout.core.protocols.http import Http, HttpFailure, Response, Token
from capscout.http.client import HttpClient

__all__ = ["Http", "HttpClient", "HttpFailure", "Response", "Token"]
