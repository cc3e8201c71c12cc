"""What each event says to a person, in the app, on the page and as plain text."""
