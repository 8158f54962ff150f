"""Taking a user's skills out of the model's context, and putting them back."""
