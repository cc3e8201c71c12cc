"""What a real model needs around one request: its window, retries, and native tool calls."""
