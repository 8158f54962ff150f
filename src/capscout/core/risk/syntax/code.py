from capscout.core.risk.syntax.parsing import Code  # FORWARD

__all__ = ["Code"]  # FORWARD
