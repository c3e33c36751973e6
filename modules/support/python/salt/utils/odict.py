"""Salt's old home of the ordered dict."""

from collections import OrderedDict

__all__ = ["OrderedDict"]
