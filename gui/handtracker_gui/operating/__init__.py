"""The view that an operator watches."""
