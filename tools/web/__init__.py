"""The tools that reach the web: `fetch` gets one page, and `search` asks search engines."""
