"""A trainable spam filter with a compiled naive Bayes core."""

__version__ = "0.1.0"
