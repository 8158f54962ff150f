"""Models of what the library functions of Python, JavaScript and .NET do with their arguments."""

from capscout.core.risk.flow.library.dispatch import call_library, model_of

__all__ = ["call_library", "model_of"]
