"""The participants' pages and the researchers' dashboard."""
