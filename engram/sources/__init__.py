"""Text that comes from elsewhere: guidance files, subscriptions, notes and chats."""
