"""What can be said of rules, topics and documents, before a fit and after."""
