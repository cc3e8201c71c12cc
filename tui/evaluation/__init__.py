"""For `mini-agent eval`: read tasks, run them, judge each run, and sum the results up."""
